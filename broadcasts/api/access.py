"""Who is calling, whether they have called too often, and what they may see."""

from typing import TypeVar

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Func, Model, OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Now
from django.db.models.sql.compiler import SQLCompiler
from django.http import HttpRequest
from ninja.security import HttpBearer

from broadcasts.api import rate_limit
from broadcasts.api.errors import Problem
from broadcasts.models import ApiKey, Campaign, Run
from broadcasts.team.actors import Actor
from subscribers.models import Bot

_NAMES: dict[str | None, str] = {"signuplink": "sign-up link"}

Row = TypeVar("Row", bound=Model)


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


class KeyAuth(HttpBearer):
    def __init__(self) -> None:
        super().__init__()
        # Every call pays for this, so one query brings the key, its rights, its bots and the time.
        self._keys = ApiKey.objects.filter(revoked_at=None).annotate(
            rights=_joined(ApiKey.permissions.through.objects.all(), "permission__codename"),
            own_bots=_joined(ApiKey.bots.through.objects.all(), "bot"),
            now=Now(),
        )

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if not (key := self._keys.filter(digest=ApiKey.digest_of(token)).first()):
            return None
        key.codenames = set((key.rights or "").split())
        key.bot_ids = set(map(int, (key.own_bots or "").split()))
        rate_limit.count_call(key, key.now)
        return Actor.of_key(key)


def find(rows: QuerySet[Row], field: str, **identity: object) -> Row:
    if not (found := rows.filter(**identity).first()):
        name = rows.model._meta.model_name
        raise Problem(404, f"There is no such {_NAMES.get(name, name)}.", field)
    return found


def find_bot(request: Request, username: str, permission: str) -> Bot:
    bot = find(request.auth.bots(), "bot", username__iexact=username.removeprefix("@"))
    request.auth.require(permission, bot)
    return bot


def find_campaign(request: Request, pk: int, permission: str) -> Campaign:
    theirs = Campaign.objects.filter(bot__in=request.auth.bots()).select_related("bot")
    campaign = find(theirs, "campaign_id", pk=pk)
    request.auth.require(permission, campaign.bot)
    return campaign


def find_run(request: Request, pk: int, permission: str) -> Run:
    theirs = Run.objects.filter(bot__in=request.auth.bots()).select_related("bot")
    run = find(theirs, "run_id", pk=pk)
    request.auth.require(permission, run.bot)
    return run
