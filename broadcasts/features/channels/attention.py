"""The home page's notices of a lost right to post."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from broadcasts.admin.frame.pages import Tool
from broadcasts.models import Campaign
from broadcasts.reporting import channels
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot, Channel


def notices(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    """A notice stays while a campaign may yet go there, and otherwise until it grows old."""
    lost = Channel.objects.filter(channels.IS_LOST, bot__in=bots)
    if not lost.exists():
        return
    live = Campaign.objects.filter(
        bot__in=bots, archived=False, published__audience__has_key="chats"
    )
    waiting = live.filter(
        Q(schedules__next_due_at__isnull=False) | Q(hook__isnull=False) | Q(runs=None)
    )
    audiences = waiting.values_list("published__audience", flat=True)
    chosen = {pk for audience in audiences for pk in audience["chats"]}
    for chat in lost.filter(Q(pk__in=chosen) | channels.lost_lately(now)).select_related("bot"):
        words = _("%(bot)s may not post in “%(chat)s”. Give it that right again in Telegram.")
        yield Tool(
            words % {"bot": chat.bot, "chat": chat}, address(chat), "subscribers.view_subscriber"
        )
