"""Direct messages: a campaign's published version for one chat, under a key, with its own data."""

from collections.abc import Sequence

from broadcasts.campaigns import send_checks
from broadcasts.campaigns.direct_batches import Accepted, Batch, Order
from broadcasts.models import (
    Campaign,
    Version,
)
from broadcasts.team.actors import Actor
from subscribers import batches
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST_IN_BATCH = 1000
# Either will do: whoever may send a campaign to everyone may also send it to one.
RIGHTS = ("broadcasts.send_direct", "broadcasts.send_campaign")


def send(campaign: Campaign, order: Order, actor: Actor) -> Accepted:
    (result,) = send_many(campaign, [order], actor)
    if isinstance(result, Refusal):
        raise result
    return result


def send_many(
    campaign: Campaign, orders: Sequence[Order], actor: Actor
) -> list[Accepted | Refusal]:
    """A result for each order. The same key and request give the same message, for ever."""
    version = campaign.published
    require_right(campaign, actor, version)
    if len(orders) > MOST_IN_BATCH:
        raise Refusal(_("A batch holds at most %d messages.") % MOST_IN_BATCH)
    results: list[Accepted | Refusal] = []
    for start in range(0, len(orders), batches.size()):
        if start:
            batches.let_others_write()
        results += Batch(campaign, version, actor).send(orders[start : start + batches.size()])
    return results


def send_reply(version: Version, order: Order, actor: Actor, is_asked_for: bool) -> int:
    """Sends a reply for the inbox, which checks a right of its own. Returns the message's id.

    A reply that the person has asked for is outside the limit for unsubscribed people.
    """
    (result,) = Batch(version.campaign, version, actor, is_asked_for).send([order])
    if isinstance(result, Refusal):
        raise result
    return result.message_id


def require_right(campaign: Campaign, actor: Actor, version: Version | None) -> None:
    actor.require(next(filter(actor.may, RIGHTS), RIGHTS[0]), campaign.bot)
    if version:
        for further in send_checks.further_rights(version):
            actor.require(further, campaign.bot)
