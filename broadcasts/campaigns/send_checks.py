"""Whether a version may be sent: by this actor, in this way, and at this time."""

from datetime import UTC, datetime, timedelta

from broadcasts.botapi.json_types import Json
from broadcasts.composing import audience_samples, versions
from broadcasts.composing import data as message_data
from broadcasts.composing.message import Message
from broadcasts.models import Campaign, Run, Version
from broadcasts.team.actors import Actor
from subscribers import clock, selection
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


def check_for_many(version: Version, data: Json | None = None) -> None:
    """Refuses what can only be sent directly, or only with other data."""
    check_not_service(version.rules.get("service", False))
    message_data.require_for_broadcast(Message.of(version), message_data.clean(data))


def check_start(version: Version, start: datetime, data: Json | None = None) -> None:
    """Refuses a run that could not start then, whoever is in its audience."""
    check_for_many(version, data)
    check_sendable(version, start)


def check_sendable(version: Version, start: datetime) -> None:
    bot = version.campaign.bot
    if version.campaign.archived:
        raise Refusal(_("The campaign is archived."))
    if bot.token_revoked:
        raise Refusal(_("Telegram no longer accepts the token of %s: replace it first.") % bot)
    check_paid(version)
    if (expires_at := expiry(version, start)) and expires_at <= start:
        raise Refusal(_("The campaign has expired."))
    versions.check_features(Message.of(version), bot)


def check_paid(version: Version) -> None:
    if version.rules["paid"] and not version.campaign.bot.paid:
        raise Refusal(_("%s is not set up for paid broadcasts.") % version.campaign.bot)


def check(version: Version, data: Json | None = None) -> list[str]:
    """Refuses what cannot be sent now. Returns warnings about what can."""
    check_start(version, clock.now(), data)
    bot, message = version.campaign.bot, Message.of(version)
    recipients = selection.recipients(bot.pk, version.audience)
    if not recipients.exists():
        raise Refusal(_("The audience is empty: no active subscriber of %s is in it.") % bot)
    return audience_samples.check(message, recipients, bot, data)


def expiry(version: Version, start: datetime) -> datetime | None:
    moments = []
    if at := version.rules["expires_at"]:
        moments.append(datetime.fromtimestamp(at, UTC))
    if hours := version.rules["expires_after_hours"]:
        moments.append(start + timedelta(hours=hours))
    return min(moments, default=None)
