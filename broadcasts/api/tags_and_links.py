"""Tags and sign-up links."""

from datetime import datetime
from typing import Annotated

from django.db import transaction
from django.db.models import Func, IntegerField, OuterRef, QuerySet, Subquery
from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find, find_bot, find_own
from broadcasts.api.errors import blaming
from broadcasts.api.fields import BotName, Cursor, Input, Since, Tags, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import tags_and_links
from broadcasts.team import edits
from subscribers import tags
from subscribers.models import SignUpLink, Tag, Tagging
from subscribers.rows import assign
from subscribers.schema_types import TagName

router = Router("grouping", tags=["Tags and sign-up links"])
_TAG, _LINK = "/tags/{tag_id}", "/sign-up-links/{link_id}"

Code = Annotated[str, Field(pattern=r"^[-a-zA-Z0-9_]{1,64}$", examples=["spring-poster"])]


class TagIn(Input):
    name: TagName = Field(examples=["regulars"])
    public: bool = Field(False, description="A topic, which subscribers can follow or leave")


class TagUpdate(Input):
    """What is left out stays as it is."""

    name: TagName | None = Field(None, examples=["frequent buyers"])
    public: bool | None = None


class TagOut(Schema):
    id: int
    name: str
    public: bool
    subscribers: int = Field(alias="size")


class TagPage(Schema):
    items: list[TagOut]
    next: int | None


class TagCursor(Cursor):
    public: bool | None = None


class SignUpLinkIn(Input):
    code: Code | None = Field(
        None, examples=["spring-poster"], description="Left out, it is one that nobody can guess"
    )
    tags: Tags = Field([], description="Existing tags, for those who join by it")
    single_use: bool = False
    expires_at: Since | None = None


class SignUpLinkUpdate(Input):
    """A link's code cannot change, because it may be in print. What is left out stays."""

    tags: Tags = Field([], examples=[[]])
    single_use: bool = False
    expires_at: Since | None = Field(None, description="Null takes the expiry away")


class SignUpLinkOut(Schema):
    id: int
    code: str
    address: str
    tags: list[str]
    single_use: bool
    expires_at: datetime | None
    state: SignUpLink.State
    subscribers: int = Field(alias="brought", description="How many joined by it")

    @staticmethod
    def resolve_tags(link: SignUpLink) -> list[str]:
        return [tag.name for tag in link.tags.all()]


class SignUpLinkPage(Schema):
    items: list[SignUpLinkOut]
    next: int | None


@router.get("/bots/{bot}/tags", response=responses(TagPage))
def list_tags(request: Request, bot: BotName, cursor: Query[TagCursor]) -> Json:
    rows = _sized(find_bot(request, bot, "subscribers.view_tag").tags.all())
    return cursor.page(rows.filter(**cursor.given(public="public")))


@router.post("/bots/{bot}/tags", response=responses(TagOut, 201))
def create_tag(request: Request, bot: BotName, body: TagIn) -> Status[Tag]:
    tag = Tag(bot=find_bot(request, bot, "subscribers.add_tag"))
    return Status(201, _store_tag(request, tag, body.dict()))


@router.get(_TAG, response=responses(TagOut))
def get_tag(request: Request, tag_id: int) -> Tag:
    return _sized(Tag.objects.all()).get(pk=_find_tag(request, tag_id, "view").pk)


@router.patch(_TAG, response=responses(TagOut))
def change_tag(request: Request, tag_id: int, body: TagUpdate) -> Tag:
    return _store_tag(request, _find_tag(request, tag_id, "change"), body.dict(exclude_none=True))


@router.delete(_TAG, response=responses(None, 204))
def delete_tag(request: Request, tag_id: int) -> Status[None]:
    """A tag cannot be deleted while a campaign or a segment uses it."""
    tags_and_links.delete_tag(_find_tag(request, tag_id, "delete"), request.auth)
    return Status(204, None)


@router.get("/bots/{bot}/sign-up-links", response=responses(SignUpLinkPage))
def list_sign_up_links(request: Request, bot: BotName, cursor: Query[Cursor]) -> Json:
    owner = find_bot(request, bot, "subscribers.view_signuplink")
    return cursor.page(_links(request).filter(bot=owner))


@router.post("/bots/{bot}/sign-up-links", response=responses(SignUpLinkOut, 201))
def create_sign_up_link(request: Request, bot: BotName, body: SignUpLinkIn) -> Status[SignUpLink]:
    owner = find_bot(request, bot, "subscribers.add_signuplink")
    link = SignUpLink(bot=owner, code=body.code or "")
    return Status(201, _store_link(request, link, body.dict(exclude={"code"})))


@router.get(_LINK, response=responses(SignUpLinkOut))
def get_sign_up_link(request: Request, link_id: int) -> SignUpLink:
    return _find_link(request, link_id, "view")


@router.patch(_LINK, response=responses(SignUpLinkOut))
def change_sign_up_link(request: Request, link_id: int, body: SignUpLinkUpdate) -> SignUpLink:
    link = _find_link(request, link_id, "change")
    return _store_link(request, link, body.dict(exclude_unset=True))


@router.post(_LINK + "/revoke", response=responses(SignUpLinkOut))
def revoke_sign_up_link(request: Request, link_id: int) -> SignUpLink:
    """For good. Those who have joined by it stay."""
    tags_and_links.revoke_link(_find_link(request, link_id, "change"), request.auth)
    return _find_link(request, link_id, "change")


@router.delete(_LINK, response=responses(None, 204))
def delete_sign_up_link(request: Request, link_id: int) -> Status[None]:
    tags_and_links.delete_link(_find_link(request, link_id, "delete"), request.auth)
    return Status(204, None)


def _sized(rows: QuerySet[Tag]) -> QuerySet[Tag]:
    count = Func("pk", function="COUNT", output_field=IntegerField())
    return rows.annotate(size=Subquery(Tagging.objects.filter(tag=OuterRef("pk")).values(n=count)))


def _find_tag(request: Request, pk: int, verb: str) -> Tag:
    right = f"subscribers.{verb}_tag"
    return find_own(request, Tag.objects.all(), "tag_id", pk, right)


def _store_tag(request: Request, tag: Tag, fields: Json) -> Tag:
    with transaction.atomic():
        if before := edits.begin(tag):
            tag.refresh_from_db()  # now that it is locked
        assign(tag, fields)
        with blaming("public"):
            tags_and_links.check_public(tag)
        with blaming("name"):
            tags_and_links.store_tag(tag)
        edits.record(tag, before, request.auth)
    return find(_sized(Tag.objects.all()), "tag_id", pk=tag.pk)


def _links(request: Request) -> QuerySet[SignUpLink]:
    theirs = SignUpLink.objects.filter(bot__in=request.auth.bots()).select_related("bot")
    return theirs.annotate(brought=tags_and_links.brought_by_link()).prefetch_related("tags")


def _find_link(request: Request, pk: int, verb: str) -> SignUpLink:
    return find_own(request, _links(request), "link_id", pk, f"subscribers.{verb}_signuplink")


def _store_link(request: Request, link: SignUpLink, fields: Json) -> SignUpLink:
    with transaction.atomic():
        if before := edits.begin(link):
            link.refresh_from_db()  # now that it is locked
        with blaming("tags"):
            names = fields.pop("tags", None)
            given = list(link.tags.all()) if names is None else tags.find(link.bot, names)
        with blaming("expires_at"):
            tags_and_links.check_expiry(link, fields.get("expires_at"))
        assign(link, fields)
        with blaming("code"):
            tags_and_links.store_link(link, given)
        edits.record(link, before, request.auth)
    return find(_links(request), "link_id", pk=link.pk)
