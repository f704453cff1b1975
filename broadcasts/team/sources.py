"""A feed or a hook writes part of a message, so an approval that never knew of it is void."""

from broadcasts.composing import data
from broadcasts.composing.message import Message
from broadcasts.models import Approval, Campaign, Hook
from broadcasts.team import approvals, authors
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change
from subscribers.phrases import gettext as _


def note_feed(campaign: Campaign, address: str, actor: Actor) -> None:
    """`campaign` must be locked."""
    authors.note(campaign, [Change("", "", address, "feed")], actor)
    for approval in _standing(campaign):
        approvals.void(approval, actor, _("It has a new feed: %s") % address)


def note_hook(campaign: Campaign, actor: Actor) -> None:
    """`campaign` must be locked."""
    authors.note(campaign, [Change("", "", "hook", "hook")], actor)
    for approval in voided_by_hook(campaign):
        approvals.void(approval, actor, _("It has a new hook."))


def voided_by_hook(campaign: Campaign) -> list[Approval]:
    return [each for each in _standing(campaign) if data.names(Message.of(each.version))]


def in_words(campaign: Campaign) -> list[str]:
    """For whoever approves it."""
    of_feed = _(
        "Its schedule takes items from the feed %s. An approval covers whatever that feed "
        "publishes later, and a new address voids it."
    )
    notes = [of_feed % feed.address for feed in campaign.feeds.order_by("pk")]
    if Hook.objects.filter(campaign=campaign).exists():
        notes.append(
            _("It has a hook: whoever knows that address can send it, with data of their own.")
        )
    return notes


def _standing(campaign: Campaign) -> list[Approval]:
    """Not those for a correction, whose data is already known."""
    rows = Approval.objects.filter(version__campaign=campaign, state__in=approvals.STANDING)
    return list(rows.filter(run=None).select_related("version"))
