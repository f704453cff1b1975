"""A conversation as staff read it: both directions, in order."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from broadcasts.admin import previews
from broadcasts.composing import markup
from broadcasts.composing.message import Message
from broadcasts.models import (
    Conversation,
    Delivery,
    DirectMessage,
    Incoming,
    Run,
    StaffReply,
    Version,
)
from broadcasts.reporting import confidentiality
from broadcasts.team.actors import Actor

_State = Delivery.State


@dataclass
class Line:
    at: datetime
    incoming: Incoming | None = None
    delivery: Delivery | None = None
    reply: StaffReply | None = None
    html: str = ""  # of a direct message
    preview: previews.Preview | None = None  # of a broadcast

    @property
    def mark(self) -> object:
        """A value that differs whenever the line would look different."""
        if row := self.incoming:
            return [row.pk, str(row.edited_at), row.file_state, row.dropped_after]
        return (sent := self.delivery) and [sent.pk, sent.state, sent.latest_version_id, sent.part]


def latest(conversation: Conversation, count: int) -> tuple[list[Line], bool]:
    """The last `count` lines, oldest first, and whether there are earlier ones."""
    written = conversation.incoming.order_by("-at", "-pk")[: count + 1]
    # A reply shows in any state. Anything else shows only if they may have seen it.
    is_shown = Delivery.HAS_ARRIVED | Q(state=_State.UNKNOWN) | Q(run__campaign__built_in=True)
    sent = Delivery.objects.filter(
        is_shown, subscriber=conversation.subscriber_id, run__kind=Run.Kind.SEND
    )
    timed = sent.annotate(when=Coalesce("at", "due_at")).order_by("-when", "-pk")
    related = ("run__bot", "run__campaign", "run__children", "run__version")
    deliveries = list(timed.prefetch_related(*related)[: count + 1])
    found = conversation.replies.filter(direct__in=[each.direct_id for each in deliveries])
    replies = {reply.direct_id: reply for reply in found}

    lines = [Line(row.at, incoming=row) for row in written]
    for delivery in deliveries:
        if reply := replies.get(delivery.direct_id):
            lines.append(Line(reply.at, delivery=delivery, reply=reply))
        elif not delivery.run.campaign.built_in:  # or it is a reply that was cleaned up
            lines.append(Line(delivery.when, delivery=delivery))
    lines.sort(key=lambda line: (line.at, line.incoming and line.incoming.message_id or 0))
    return lines[-count:], len(lines) > count


def fill_in(conversation: Conversation, lines: list[Line], reader: Actor) -> None:
    """Gives the bot's lines their words, as far as `reader` may see them."""
    _conceal_quotes([line.incoming for line in lines if line.incoming], reader)
    replies = [line.reply.direct_id for line in lines if line.reply]
    data = dict(DirectMessage.objects.filter(pk__in=replies).values_list("pk", "data"))
    versions = Version.objects.in_bulk(
        {each.latest_version_id for line in lines if (each := line.delivery)}
    )
    for line in lines:
        if not (delivery := line.delivery):
            continue
        if line.reply:  # which has no text in the ledger until it is sent
            text = (data[delivery.direct_id] or {}).get("text", "")
            line.html = previews.as_html(markup.escape(text))
        elif confidentiality.conceal(delivery, reader):
            line.html = _("A service message, which you may not read")
        elif delivery.text:
            line.html = previews.as_html(delivery.latest_text)
        else:
            message = Message.of(versions[delivery.latest_version_id])
            delivery.run.campaign.bot = conversation.bot
            line.preview = previews.of_delivery(delivery, message, conversation.subscriber, reader)


def _conceal_quotes(written: list[Incoming], reader: Actor) -> None:
    """Whoever replies to a login code quotes it."""
    quoting = [row for row in written if row.quoted]
    runs = Run.objects.filter(pk__in={row.run_id for row in quoting})
    related = runs.select_related("version", "campaign")
    hidden = {run.pk for run in related if confidentiality.is_hidden(run, reader)}
    for row in quoting:
        if row.run_id in hidden:
            row.quoted = ""
