"""A campaign's secret address, at which any JSON or form starts a run of its published version."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, When
from django.http import HttpRequest
from django.urls import reverse

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import idempotency, runs, send_checks
from broadcasts.composing import data_truncation, digests
from broadcasts.composing.message import Message
from broadcasts.features.hooks import approval
from broadcasts.models import ApiKey, AuditEntry, Campaign, Hook, Run, Version
from broadcasts.sending import audience_reads
from broadcasts.team import approvals, changes
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Route
from subscribers.phrases import gettext as _

VIEW, CHANGE = "broadcasts.view_hook", "broadcasts.change_hook"
CALLS_PER_MINUTE = 60
SAME_BODY_WITHIN = timedelta(minutes=5)

_Action = AuditEntry.Action


class OverLimit(Refusal):
    def __init__(self, words: str, wait: timedelta) -> None:
        super().__init__(words)
        self.wait = wait


class Busy(OverLimit):
    """The call would be taken within a minute."""


class Ownerless(Refusal):
    """Whoever made the address may no longer send the campaign."""


@transaction.atomic
def new_secret(campaign: Campaign, actor: Actor) -> str:
    """Makes the hook, or replaces its address. The secret is stored nowhere."""
    campaign = approvals.lock(campaign)
    _require_right(campaign, actor)
    send_checks.check_not_service(campaign.service)
    send_checks.check_no_list(campaign.goes_to_list)
    if campaign.published:
        send_checks.check_no_list("list" in campaign.published.audience)
        send_checks.check_not_service(campaign.published.rules.get("service", False))
    secret = f"hook_{secrets.token_urlsafe(32)}"
    fields = {"digest": ApiKey.digest_of(secret), "user": actor.user, "key": actor.key}
    hook, is_new = Hook.objects.update_or_create(
        campaign=campaign, defaults=fields | {"problem": ""}
    )
    if is_new:
        actor.audit(_Action.ADD, campaign.bot, hook)
        approval.note_hook(campaign, actor)
    else:
        actor.audit(_Action.EDIT, campaign.bot, hook, _("Replaced the address"))
    return secret


@transaction.atomic
def set_limit(hook: Hook, runs_per_day: int, actor: Actor) -> None:
    _require_right(hook.campaign, actor)
    limit = {"runs_per_day": runs_per_day}
    if Hook.objects.filter(pk=hook.pk).exclude(**limit).update(**limit):
        actor.audit(_Action.EDIT, hook.campaign.bot, hook, changes.assigned(limit, Hook))


@transaction.atomic
def delete(hook: Hook, actor: Actor) -> None:
    actor.require(CHANGE, hook.campaign.bot)
    if Hook.objects.filter(pk=hook.pk).delete()[0]:
        actor.audit(_Action.DELETE, hook.campaign.bot, hook)


def address(secret: str, request: HttpRequest) -> str:
    path = reverse("hook", args=[secret])
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def find(secret: str) -> Hook | None:
    rows = Hook.objects.select_related("campaign__bot", "campaign__published", "user", "key")
    return rows.defer("last_body").filter(digest=ApiKey.digest_of(secret)).first()


def call(hook: Hook, read_body: Callable[[], Json], key: str = "") -> tuple[Run, bool]:
    """Returns the run and whether it is new. A refusal is kept for staff, who never see it else."""
    row = Hook.objects.filter(pk=hook.pk)
    try:
        _count_call(hook, clock.now())
        data = read_body()
        row.update(last_body=data_truncation.to_keep(data))
        run, is_new = _start(hook, data, key)
    except Refusal as problem:
        row.exclude(problem=str(problem)).update(problem=str(problem))
        raise
    row.exclude(problem="").update(problem="")
    return run, is_new


def obstacle(hook: Hook) -> str:
    """Why every call would be refused now, whatever its body."""
    try:
        version, actor = _sender(hook)
        send_checks.check_sendable(version, clock.now())
        approvals.enforce(version, actor)
    except Refusal as problem:
        return str(problem)
    return ""


def runs_today(hook: Hook, now: datetime) -> int:
    return runs_of(hook).filter(started_at__gte=_midnight_before(now)).count()


def runs_of(hook: Hook) -> QuerySet[Run]:
    return hook.campaign.runs.filter(route=Route.HOOK)


def _require_right(campaign: Campaign, actor: Actor) -> None:
    further = send_checks.further_rights(campaign.published or campaign)
    for right in (CHANGE, "broadcasts.send_campaign", *further):
        actor.require(right, campaign.bot)


def _sender(hook: Hook) -> tuple[Version, Actor]:
    if not (version := hook.campaign.published):
        raise Refusal(_("No message of the campaign is in use yet."))
    version.campaign = hook.campaign
    with suppress(PermissionDenied):
        if hook.key and not hook.key.revoked_at:
            actor = Actor.of_key(hook.key, Route.HOOK)
        else:
            actor = Actor.of_user(Route.HOOK, hook.user)
        actor.require(CHANGE, hook.campaign.bot)
        send_checks.require_right_to_send(version, actor)
        return version, actor
    raise Ownerless(
        _("Whoever made this address may not send the campaign. Someone who may must replace it.")
    )


def _count_call(hook: Hook, now: datetime) -> None:
    minute = now.replace(second=0, microsecond=0)
    has_room = Q(called_at=None) | Q(called_at__lt=minute) | Q(calls__lt=CALLS_PER_MINUTE)
    calls = Case(When(called_at__gte=minute, then=F("calls") + 1), default=1)
    if not Hook.objects.filter(has_room, pk=hook.pk).update(calls=calls, called_at=now):
        words = _("An incoming webhook takes %d calls a minute.") % CALLS_PER_MINUTE
        raise Busy(words, minute + timedelta(minutes=1) - now)


def _start(hook: Hook, data: Json, given_key: str) -> tuple[Run, bool]:
    # By campaign, so that a new address repeats nothing.
    key = f"hook:{hook.campaign_id}:" + (f"key:{given_key}" if given_key else f"call:{uuid4()}")
    request = [Route.HOOK, data]
    request_hash = digests.digest(request)

    def earlier() -> Run | None:
        if given_key:
            return runs.find_by_key(key, request)
        # Only the last, because a service that is down, up and down again is news each time.
        recent = runs_of(hook).filter(started_at__gt=clock.now() - SAME_BODY_WITHIN)
        last = recent.order_by("pk").last()
        return last if last and last.request_hash == request_hash else None

    idempotency.check_key(key)
    if run := earlier():  # whatever has become of the campaign since
        return run, False
    version, actor = _sender(hook)
    data = data_truncation.to_fit(Message.of(version), data)
    with audience_reads.ahead([version]), transaction.atomic():
        # Calls take turns here, so that neither a repeat nor the limit can be raced.
        same_address = Hook.objects.filter(pk=hook.pk, digest=hook.digest)
        if not same_address.select_for_update(no_key=True).values_list("pk"):
            raise Refusal(_("It has been deleted."))
        if run := earlier():
            return run, False
        _keep_to_daily_limit(hook, clock.now())
        return runs.start_run(version, key, actor, request=request, data=data)


def _keep_to_daily_limit(hook: Hook, now: datetime) -> None:
    if runs_today(hook, now) >= hook.runs_per_day:
        words = (
            _("The incoming webhook has reached its limit of runs for today: %d.")
            % hook.runs_per_day
        )
        raise OverLimit(words, _midnight_before(now) + timedelta(days=1) - now)


def _midnight_before(now: datetime) -> datetime:
    return now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
