"""Whether a version may be sent: by this actor, in this way, and at this time."""

from datetime import UTC, datetime, timedelta

from broadcasts.botapi.json_types import Json
from broadcasts.composing import audience_samples, draft_messages
from broadcasts.composing import data as message_data
from broadcasts.composing.message import Message
from broadcasts.lists import checks as list_checks
from broadcasts.models import Campaign, Run, Schedule, Version
from broadcasts.sending import audience_reads
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def require_right_to_send(version: Version, actor: Actor) -> None:
    for right in ["broadcasts.send_campaign", *further_rights(version)]:
        actor.require(right, version.campaign.bot)


def may_send_such(sending: Campaign | Version | Run, actor: Actor) -> bool:
    return all(map(actor.may, further_rights(sending)))


def further_rights(sending: Campaign | Version | Run) -> list[str]:
    """The rights that a sending takes because it is urgent, paid or a service message."""
    if isinstance(sending, Version):
        rules = sending.rules
        urgent, paid, service = rules["urgent"], rules["paid"], rules.get("service", False)
    elif isinstance(sending, Run):
        urgent, paid, service = sending.urgent, sending.paid, sending.mode == Run.Mode.SERVICE
    else:
        urgent, paid, service = sending.urgent, sending.paid, sending.service
    needed = {"send_urgent": urgent, "send_paid": paid, "send_service": service}
    return [f"broadcasts.{right}" for right, is_needed in needed.items() if is_needed]


def check_not_service(is_service: bool) -> None:
    """Sent to many, it would get round every opt-out."""
    if is_service:
        raise Refusal(_("A service message goes to one person at a time, and only by a program."))


def check_no_list(has_list: bool) -> None:
    if has_list:
        raise Refusal(_("A list is sent once, so no program, feed or automation can send it."))


def check_one_time(
    campaign: Campaign, changed: Schedule | None = None, repeats: bool = False
) -> None:
    """Refuses schedules that would send a list twice. `changed` is about to be saved."""
    live = campaign.schedules.exclude(next_due_at=None, paused=False)
    others = live.exclude(pk=changed.pk) if changed else live
    is_twice = others.count() + bool(changed) > 1
    if repeats or is_twice or others.filter(periodic_task__clocked=None).exists():
        raise Refusal(
            _("A list is sent once, so its campaign cannot repeat or have a second time.")
        )


def check_for_many(version: Version, data: Json | None = None) -> None:
    """Refuses what can only be sent directly, or only with other data."""
    check_not_service(version.rules.get("service", False))
    if "list" in version.audience:
        check_no_list(bool(data))
        list_checks.require_usable(version)
    else:
        message_data.require_for_broadcast(Message.of(version), message_data.clean(data))


def check_start(version: Version, start: datetime, data: Json | None = None) -> None:
    """Refuses a run that could not start then, whoever is in its audience."""
    check_for_many(version, data)
    _check_standing(version, start)


def check_sendable(version: Version, start: datetime) -> None:
    """For a version that a program or an automation sends, whenever it likes."""
    check_no_list("list" in version.audience)
    _check_standing(version, start)


def _check_standing(version: Version, start: datetime) -> None:
    bot = version.campaign.bot
    if version.campaign.archived:
        raise Refusal(_("The campaign is archived."))
    if bot.token_revoked:
        raise Refusal(_("Telegram no longer accepts the token of %s: replace it first.") % bot)
    check_paid(version)
    _check_follow_up(version)
    if (expires_at := expiry(version, start)) and expires_at <= start:
        raise Refusal(_("The campaign has expired."))
    draft_messages.check_features(Message.of(version), bot)


def _check_follow_up(version: Version) -> None:
    given = version.audience.get("selection", {}).get("follow_up")
    if given and Run.objects.filter(pk=given["run"], cleaned=True).exists():
        words = _("It is for people of run %d, which has been cleaned up, so they are not known.")
        raise Refusal(words % given["run"])


def check_paid(version: Version) -> None:
    if version.rules["paid"] and not version.campaign.bot.paid:
        raise Refusal(_("%s is not set up for paid broadcasts.") % version.campaign.bot)


def check(version: Version, data: Json | None = None) -> list[str]:
    """Refuses what cannot be sent now. Returns warnings about what can."""
    check_start(version, clock.now(), data)
    bot, message = version.campaign.bot, Message.of(version)
    if account := audience_reads.account(version):
        list_checks.require_anyone(account)
        some, own = bot.subscribers.filter(pk__in=account.sample), list_checks.sample_data(account)
        return audience_samples.check(message, some, bot, own_data=own)
    sample = audience_reads.sample(version)
    if version.audience.get("without_people") and not sample:
        if chosen := bot.subscribers.filter(pk__in=version.audience.get("chats", [])).first():
            words = _("Nobody would get it, because the bot cannot post in “%s”.")
            raise Refusal(words % chosen)
        raise Refusal(_("It goes to no subscribers, nor to any chat in which %s may post.") % bot)
    if not sample:
        raise Refusal(_("The audience is empty: no active subscriber of %s is in it.") % bot)
    return audience_samples.check(message, bot.subscribers.filter(pk__in=sample), bot, data)


def expiry(version: Version, start: datetime) -> datetime | None:
    moments = []
    if at := version.rules["expires_at"]:
        moments.append(datetime.fromtimestamp(at, UTC))
    if hours := version.rules["expires_after_hours"]:
        moments.append(start + timedelta(hours=hours))
    return min(moments, default=None)
