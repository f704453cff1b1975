"""Who is calling, whether they have called too often, and what they may see."""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Func, Model, OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Lower, Now
from django.db.models.sql.compiler import SQLCompiler
from django.http import HttpRequest
from django.utils.translation import get_language
from ninja.security import HttpBearer

from broadcasts.api import rate_limit
from broadcasts.api.errors import Problem
from broadcasts.models import ApiKey, Campaign, Run
from broadcasts.runtime import group_commit
from broadcasts.team.actors import Actor
from subscribers import prepared
from subscribers.models import Attribute, Bot, Segment, SignUpLink, Tag

_NAMES: dict[str | None, str] = {"signuplink": "sign-up link"}

Row = TypeVar("Row", bound=Model)
OfBot = TypeVar("OfBot", bound=Attribute | Campaign | Run | Segment | SignUpLink | Tag)
Target = TypeVar("Target", bound=Hashable)
Item = TypeVar("Item")
Result = TypeVar("Result")


class Request(HttpRequest):
    auth: Actor


class _Joined(Func):
    """All the values of a subquery, with spaces between them."""

    function, template = "STRING_AGG", "%(function)s(CAST(%(expressions)s AS TEXT), ' ')"
    output_field = TextField()

    def as_sqlite(
        self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **extra: object
    ) -> tuple[str, tuple[str | int, ...]]:
        return self.as_sql(compiler, connection, function="GROUP_CONCAT")


def _joined(rows: QuerySet[Model], field: str) -> Subquery:
    return Subquery(rows.filter(apikey=OuterRef("pk")).values(joined=_Joined(field)))


@prepared.select
def _keys(digest: str) -> QuerySet[ApiKey, Any]:
    """Every call pays for this, so one query brings the key, its rights, its bots and the time."""
    return ApiKey.objects.filter(digest=digest, revoked_at=None).annotate(
        rights=_joined(ApiKey.permissions.through.objects.all(), "permission__codename"),
        own_bots=_joined(ApiKey.bots.through.objects.all(), "bot"),
        now=Now(),
    )


class KeyAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if not (key := next(iter(_keys(ApiKey.digest_of(token))), None)):
            return None
        key.codenames = set((key.rights or "").split())
        key.bot_ids = set(map(int, (key.own_bots or "").split()))
        rate_limit.count_call(key, key.now)
        return Actor.of_key(key)


def together(
    store: Callable[[Target, list[Item]], Sequence[Result | Exception]], target: Target, item: Item
) -> Result:
    """Stores a call's item with those of other calls for the same target, such as a bot."""
    # A refusal is worded by whichever call does the storing.
    return group_commit.run((store, target, get_language()), item, partial(store, target))


def find(rows: QuerySet[Row], field: str, **identity: object) -> Row:
    if not (found := rows.filter(**identity).first()):
        raise not_found(rows.model, field)
    return found


def not_found(model: type[Model], field: str) -> Problem:
    name = model._meta.model_name
    return Problem(404, f"There is no such {_NAMES.get(name, name)}.", field)


def bot_ids(actor: Actor) -> set[int]:
    return actor.key.bot_ids if actor.key else set()


def find_bot(request: Request, username: str, permission: str) -> Bot:
    if not (found := _named(bot_ids(request.auth), username.removeprefix("@").lower())):
        raise not_found(Bot, "bot")
    request.auth.require(permission, found[0])
    return found[0]


@prepared.select
def _named(ids: Collection[int], username: str) -> QuerySet[Bot]:
    return Bot.objects.alias(folded=Lower("username")).filter(pk__in=ids, folded=username)


def find_own(
    request: Request, rows: QuerySet[OfBot], field: str, pk: int, permission: str
) -> OfBot:
    """Another bot's row is not found, whatever the key's rights."""
    row = find(rows.filter(bot__in=request.auth.bots()).select_related("bot"), field, pk=pk)
    request.auth.require(permission, row.bot)
    return row


def find_campaign(request: Request, pk: int, permission: str) -> Campaign:
    return find_own(request, Campaign.objects.all(), "campaign_id", pk, permission)


def find_run(request: Request, pk: int, permission: str) -> Run:
    return find_own(request, Run.objects.all(), "run_id", pk, permission)
