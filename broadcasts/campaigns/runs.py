"""The verbs. The admin, the commands, the bot and schedules all change runs through these."""

from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db import transaction

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import attribute_uses, idempotency, plans, tested_tags
from broadcasts.campaigns.send_checks import check, expiry, require_right_to_send
from broadcasts.composing import data as message_data
from broadcasts.composing import data_truncation, digests, feed_links, links, posts, versions
from broadcasts.composing.message import Message
from broadcasts.lists import checks as list_checks
from broadcasts.models import (
    AuditEntry,
    Delivery,
    Link,
    PauseReason,
    Run,
    SpentKey,
    Version,
)
from broadcasts.sending import (
    arms,
    control_groups,
    feed_items,
    lifecycle,
    planning,
    requeuing,
    senders,
    timing,
)
from broadcasts.team import approvals, run_approvals
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Route
from subscribers.phrases import gettext as _

_State, _Action = Delivery.State, AuditEntry.Action


def start_run(
    version: Version,
    key: str,
    actor: Actor,
    *,
    bypass_reason: str = "",
    local_time: str = "",
    request: object = None,
    data: Json | None = None,
) -> tuple[Run, bool]:
    """Returns the run and whether it is new: the same key and request give the same run.

    The request is the version's content and the data, unless the caller has its own words for it.
    """
    require_right_to_send(version, actor)
    bot = version.campaign.bot
    if not request:
        content = [Run.Kind.SEND, bot.pk, version.message, version.audience, version.rules]
        request = with_data(content, data)

    def cut_and_check() -> None:
        nonlocal data
        data = data_truncation.to_fit(Message.of(version), data) or None
        check(version, data)

    def create(request_hash: str) -> Run:
        approvals.enforce(version, actor, bypass_reason)
        run = unsaved(versions.store(version), clock.now(), local_time)
        run.key, run.request_hash, run.data = key, request_hash, data
        run.route, run.passed_approval = actor.route, bot.requires_approval
        if actor.route != Route.HOOK:  # or its maker would be told of the end of every alert
            run.started_by = actor.user
        run.plan_end = planning.last_subscriber_id(bot.pk)
        run.holdout = control_groups.holdout_for(run)
        run.save()
        store_links(run)
        if account := list_checks.account_of(version):
            list_checks.use_up(account, run)
        if version.campaign.planned_at and actor.route not in (Route.SCHEDULE, Route.HOOK):
            plans.fulfil(version.campaign)
        actor.audit(_Action.SEND, bot, run)
        return run

    return once(key, request, cut_and_check, create)


def with_data(request: list[object], data: Json | None) -> list[object]:
    """A request without data keeps the hash that it always had."""
    return [*request, message_data.tidied(data)] if data else request


def unsaved(
    version: Version, start: datetime, local_time: str = "", zones: list[ZoneInfo] | None = None
) -> Run:
    """The run that starting then would make. `zones` are its audience's, if they are known."""
    bot, last_start = version.campaign.bot, start
    if local_time and version.rules["expires_after_hours"]:
        last_start = timing.last_start(version, local_time, zones)
    return Run(
        bot=bot,
        started_at=start,
        campaign=version.campaign,
        version=version,
        paid=version.rules["paid"],
        urgent=version.rules["urgent"],
        expires_at=expiry(version, last_start),
        local_time=local_time,
    )


def find_by_key(key: str, request: object) -> Run | None:
    """The run that this key has started. A caller that may be repeated asks this first."""
    return idempotency.find(Run.objects.filter(key=key), digests.digest(request))


def once(
    key: str, request: object, check: Callable[[], object], create: Callable[[str], Run]
) -> tuple[Run, bool]:
    idempotency.check_key(key)
    request_hash = digests.digest(request)

    def start() -> Run:
        if SpentKey.objects.filter(pk=SpentKey.of_run(key)).exists():
            raise idempotency.key_spent()
        check()
        with transaction.atomic():
            new = create(request_hash)
            # The first chunk is planned here, so that sending need not wait for two tasks.
            transaction.on_commit(lambda: planning.work_on(new.pk, seconds=0), robust=True)
        return new

    return idempotency.once(Run.objects.filter(key=key), request_hash, start)


def store_links(run: Run) -> None:
    message = Message.of(run.version)
    if message.track_clicks:
        known = set(run.links.values_list("address", flat=True))
        found = links.trackable(message)
        # Other data may come from anyone, who could make the counting route lead anywhere.
        if run.data and run.feed_items.exists():
            found += feed_links.trackable(message, run.data)
        new = [address for address in dict.fromkeys(found) if address not in known]
        Link.objects.bulk_create(Link(run=run, address=address) for address in new)


@transaction.atomic
def pause(run: Run, actor: Actor) -> None:
    run = _lock_open(run, actor)
    if run.is_rolling:
        raise Refusal(_("A program's messages are paused on their campaign, and not day by day."))
    if run.state == Run.State.SENDING:
        lifecycle.pause(run, PauseReason.STAFF)
        actor.audit(_Action.PAUSE, run.bot, run)


@transaction.atomic
def resume(run: Run, actor: Actor, at_free_rate: bool = False) -> None:
    run = _lock_open(run, actor)
    if run.state == Run.State.PAUSED:
        run_approvals.enforce(run)
        if at_free_rate:
            run.paid = False
        lifecycle.resume(run)
        actor.audit(_Action.RESUME, run.bot, run)
        transaction.on_commit(senders.wake)


@transaction.atomic
def cancel(run: Run, actor: Actor) -> None:
    actor.require("broadcasts.control_run", run.bot)
    if lifecycle.lock(run.pk).state != Run.State.CANCELLED:
        cut_short(_lock_open(run, actor))
        actor.audit(_Action.CANCEL, run.bot, run)


def cut_short(run: Run) -> None:
    """`run` must be locked."""
    run.state, run.pause_reason, run.pause_detail, run.lapses = Run.State.CANCELLED, "", "", 0
    run.takes_until = None
    run.save()
    transaction.on_commit(lambda: planning.work_on(run.pk, seconds=0), robust=True)


@transaction.atomic
def pick_winner(run: Run, arm: int, actor: Actor) -> None:
    """Everyone who has not been tried yet gets that arm. Picking it again changes nothing."""
    actor.require("broadcasts.control_run", run.bot)
    if not run.test:
        raise Refusal(_("Run %d has no A/B test.") % run.pk)
    if not 0 <= arm < (count := len(Message.of(run.version).posts)):
        raise Refusal(_("The test has the arms 0 to %d.") % (count - 1))
    if (winner := lifecycle.lock(run.pk).winner) is not None:
        if winner != arm:
            raise Refusal(_("%s has won already.") % posts.arm_name(winner))
        return
    arms.set_winner(_lock_open(run, actor), arm, Run.WonBy.STAFF)
    actor.audit(_Action.WINNER, run.bot, run, posts.letter(arm))
    transaction.on_commit(lambda: planning.work_on(run.pk, seconds=0), robust=True)


def retry(run: Run, actor: Actor, reason: str = "") -> int:
    """Put failed deliveries back, except those of people who can no longer be written to."""
    actor.require("broadcasts.control_run", run.bot)
    count = _send_again(run, actor, _Action.RETRY, _State.FAILED, reason=reason)
    if run.parent_id:  # editing or deleting twice does no harm
        count += _send_again(run, actor, _Action.RETRY, _State.UNKNOWN, reason=reason)
    return count


def resend_unknown(run: Run, actor: Actor, seen_at: datetime) -> int:
    """Resends only the deliveries that staff saw, so a replayed form sends nobody a third copy."""
    actor.require("broadcasts.resend_unknown", run.bot)
    return _send_again(run, actor, _Action.RESEND, _State.UNKNOWN, tried_by=seen_at)


def _lock_open(run: Run, actor: Actor) -> Run:
    actor.require("broadcasts.control_run", run.bot)
    run = lifecycle.lock(run.pk)
    if run.state in (Run.State.FINISHED, Run.State.CANCELLED):
        state = run.get_state_display().lower()
        raise Refusal(_("Run %(id)d is already %(state)s.") % {"id": run.pk, "state": state})
    return run


def why_not_again(run: Run) -> str:
    if run.kind == Run.Kind.CORRECT and run.parent and run.parent.version_id != run.version_id:
        return _("A later correction has replaced run %d.") % run.pk
    if lifecycle.is_withdrawn(run):
        return _("Run %d was cancelled or recalled, so it sends nothing more.") % run.pk
    if run.cleaned:
        return _("The deliveries of run %d have been cleaned up.") % run.pk
    if lifecycle.is_expired(run, clock.now()):
        return _("Run %d has expired.") % run.pk
    if problem := attribute_uses.why_unsendable(run) or tested_tags.why_unsendable(run):
        return problem
    return feed_items.why_not_again(run) or run_approvals.why_held(run)


def can_retry(run: Run, reason: str = "") -> bool:
    """Whether `retry` would put anything back."""
    return not why_not_again(run) and requeuing.has_failed_to_retry(run, reason)


def _send_again(
    run: Run,
    actor: Actor,
    action: AuditEntry.Action,
    state: Delivery.State,
    reason: str = "",
    tried_by: datetime | None = None,
) -> int:
    if problem := why_not_again(run):
        raise Refusal(problem)
    total = requeuing.start(run, state, reason, tried_by)
    if total:
        actor.audit(action, run.bot, run, str(total))
    return total
