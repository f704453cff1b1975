"""The names of a bot's attributes. A subscriber's own routes set the values."""

from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find_bot, find_own
from broadcasts.api.errors import blaming
from broadcasts.api.fields import NO_NUL, BotName, Cursor, Input, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import attribute_changes
from subscribers import attributes
from subscribers.models import Attribute

router = Router("attributes", tags=["Attributes"])
_ALL, _ONE = "/bots/{bot}/attributes", "/attributes/{attribute_id}"


class AttributeIn(Input):
    name: str = Field(
        max_length=attributes.NAME_LENGTH,
        pattern=NO_NUL,
        examples=["loyalty_level"],
        description="“Loyalty level” becomes `loyalty_level`",
    )


class AttributeOut(Schema):
    id: int
    name: str
    has_typed_answers: bool = Field(description="An ask step stores what people type, or once did")
    renaming_to: str | None = Field(description="While the values of a long list are moved")
    problem: str = Field(description="Why its last renaming was given up")

    @staticmethod
    def resolve_renaming_to(attribute: Attribute) -> str | None:
        return attributes.new_name_of(attribute) or None


class AttributePage(Schema):
    items: list[AttributeOut]
    next: int | None


@router.get(_ALL, response=responses(AttributePage))
def list_attributes(request: Request, bot: BotName, cursor: Query[Cursor]) -> Json:
    owner = find_bot(request, bot, "subscribers.view_attribute")
    return cursor.page(owner.attributes.select_related("renaming"))


@router.post(_ALL, response=responses(AttributeOut, 201))
def create_attribute(request: Request, bot: BotName, body: AttributeIn) -> Status[Attribute]:
    owner = find_bot(request, bot, "subscribers.add_attribute")
    with blaming("name"):
        return Status(201, attribute_changes.add(owner, body.name, request.auth))


@router.get(_ONE, response=responses(AttributeOut))
def get_attribute(request: Request, attribute_id: int) -> Attribute:
    return _find(request, attribute_id, "view")


@router.patch(_ONE, response=responses(AttributeOut))
def rename_attribute(request: Request, attribute_id: int, body: AttributeIn) -> Attribute:
    """Drafts, segments and automations follow. A refusal names what stands in the way."""
    attribute = _find(request, attribute_id, "change")
    with blaming("name"):
        attribute_changes.rename(attribute, body.name, request.auth)
    return attribute


@router.delete(_ONE, response=responses(None, 204))
def delete_attribute(request: Request, attribute_id: int) -> Status[None]:
    """An attribute in use cannot be deleted. Everyone's value is cleared in the background."""
    attribute_changes.delete(_find(request, attribute_id, "delete"), request.auth)
    return Status(204, None)


def _find(request: Request, pk: int, verb: str) -> Attribute:
    right = f"subscribers.{verb}_attribute"
    return find_own(request, Attribute.objects.all(), "attribute_id", pk, right)
