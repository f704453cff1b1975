"""The inbox's share of the sidebar, and of the pages of a subscriber and of direct messages."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest
from django.utils.translation import gettext as _

from broadcasts.admin.frame.pages import Tool, actor_of
from broadcasts.models import Campaign, Conversation
from broadcasts.models.conversation import people_who_replied
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot, Subscriber

_MOST_COUNTED = 999


def open_count(request: HttpRequest) -> str:
    """Every page shows how many conversations are open, so the count has a limit."""
    waiting = Conversation.objects.filter(is_open=True, bot__in=actor_of(request).bots())
    count = waiting[: _MOST_COUNTED + 1].count()
    return f"{_MOST_COUNTED}+" if count > _MOST_COUNTED else str(count)


def is_in_use(request: HttpRequest) -> bool:
    """Staff whose bots only send never meet the inbox."""
    is_listening = Q(has_inbox=True) & ~Q(updates=Bot.Updates.OFF)
    has_any = Exists(Conversation.objects.filter(bot=OuterRef("pk")))
    return actor_of(request).bots().filter(is_listening | Q(has_any)).exists()


def subscriber_tools(subscriber: Subscriber) -> Iterator[Tool]:
    if conversation := Conversation.objects.filter(subscriber=subscriber).first():
        yield Tool(_("Conversation"), address(conversation), "broadcasts.view_conversation")


def direct_figure(campaign: Campaign) -> dict[str, int]:
    return {"replied": people_who_replied(campaign.runs.rolling())}
