"""Who is calling, whether they have called too often, and what they may see."""

from datetime import timedelta
from typing import TypeVar

from django.db.models import Case, F, Model, Q, QuerySet, When
from django.http import HttpRequest
from ninja.security import HttpBearer

from broadcasts.api.errors import Problem
from broadcasts.models import ApiKey, Campaign, Run
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.models import Bot

REQUESTS_PER_MINUTE = 600

Row = TypeVar("Row", bound=Model)


class Request(HttpRequest):
    auth: Actor


class KeyAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        valid = ApiKey.objects.filter(digest=ApiKey.digest_of(token), revoked_at=None)
        if not (key := valid.first()):
            return None
        # Counted in the database, so that all web processes share the limit.
        now = clock.now()
        minute = now.replace(second=0, microsecond=0)
        is_same_minute = Q(used_at__gte=minute)
        within_limit = valid.exclude(is_same_minute, uses__gte=REQUESTS_PER_MINUTE)
        uses = Case(When(is_same_minute, then=F("uses") + 1), default=1)
        if not within_limit.update(uses=uses, used_at=now):
            wait = (minute + timedelta(minutes=1) - now).seconds + 1
            message = f"A key may make {REQUESTS_PER_MINUTE} requests a minute."
            raise Problem(429, message, headers={"Retry-After": str(wait)})
        return Actor.of_key(key)


def find(rows: QuerySet[Row], field: str, **identity: object) -> Row:
    if not (found := rows.filter(**identity).first()):
        raise Problem(404, f"There is no such {rows.model._meta.model_name}.", field)
    return found


def find_bot(request: Request, username: str, permission: str) -> Bot:
    bot = find(request.auth.bots(), "bot", username__iexact=username.removeprefix("@"))
    request.auth.require(permission, bot)
    return bot


def find_campaign(request: Request, pk: int, permission: str) -> Campaign:
    campaign = find(Campaign.objects.filter(bot__in=request.auth.bots()), "campaign_id", pk=pk)
    request.auth.require(permission, campaign.bot)
    return campaign


def find_run(request: Request, pk: int, permission: str) -> Run:
    run = find(Run.objects.filter(bot__in=request.auth.bots()), "run_id", pk=pk)
    request.auth.require(permission, run.bot)
    return run
