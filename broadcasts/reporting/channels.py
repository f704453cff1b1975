"""The members of groups and channels, and the chats in which the bot can post no more."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta
from operator import itemgetter
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Sum
from django.utils.translation import gettext as _

from broadcasts.models import Delivery, MemberCount, Run, RunReach, Version
from subscribers import selection
from subscribers.audiences import Audience
from subscribers.models import IS_CHAT, ChatType, ConsentEvent, Reachability, Status, Subscriber

_LOSS_SHOWN_FOR = timedelta(days=30)
_MOST_NAMED = 5
IS_LOST = IS_CHAT & Q(subscribed=True) & ~Q(reachability=Reachability.REACHABLE)


class Reach(NamedTuple):
    chats: int = 0
    members: int = 0  # of those that had been counted


class Post(NamedTuple):
    delivery: Delivery
    members: int | None  # on its day

    @property
    def link(self) -> str:
        """A basic group's messages have no address."""
        delivery, chat = self.delivery, self.delivery.subscriber
        if not (chat and delivery.message_ids and delivery.message_ids[0]) or delivery.recalled_at:
            return ""
        # By the id to which it went: a supergroup numbers its messages anew.
        inner_id = -(delivery.chat_id or 0) - 10**12
        if inner_id <= 0:
            return ""
        return f"https://t.me/{chat.username or f'c/{inner_id}'}/{delivery.message_ids[0]}"


def members(until: date | None = None) -> Subquery:
    """A subscriber's latest count, for an annotation."""
    counts = MemberCount.objects.filter(chat=OuterRef("pk"), day__lte=until or date.max)
    return Subquery(counts.order_by("-day").values("members")[:1])


def members_of(chats: QuerySet[Subscriber]) -> int:
    counted = chats.filter(IS_CHAT).annotate(members=members())
    return counted.aggregate(total=Sum("members", default=0))["total"]


def posts(deliveries: QuerySet[Delivery]) -> list[Post]:
    rows = list(deliveries.select_related("subscriber", "run__bot", "run__campaign"))
    return list(map(Post, rows, _members_reached([_sending(row) for row in rows])))


def deliveries_of(
    runs: Collection[Run] | QuerySet[Run], bots: Collection[int]
) -> QuerySet[Delivery]:
    """Found by way of the chats, so that no run's other deliveries are read."""
    chats = Subscriber.objects.filter(IS_CHAT, bot__in=bots)
    return Delivery.objects.filter(subscriber__in=chats, run__in=runs)


def reach(runs: QuerySet[Run], bots: Collection[int]) -> dict[int, Reach]:
    """By run, for those that were sent to any group or channel."""
    sent = deliveries_of(runs, bots).filter(state=Delivery.State.SENT)
    rows = list(sent.values_list("run", "subscriber", "run__started_at", "run__bot__time_zone"))
    found: dict[int, Reach] = {}
    counts = _members_reached([_Sending(*row[1:]) for row in rows])
    for (run_id, *_rest), count in zip(rows, counts, strict=True):
        before = found.get(run_id, Reach())
        found[run_id] = Reach(before.chats + 1, before.members + (count or 0))
    kept = RunReach.objects.filter(run__in=runs)
    return found | {row.run_id: Reach(row.chats, row.members) for row in kept}


def reach_of(run: Run) -> Reach:
    return reach(Run.objects.filter(pk=run.pk), [run.bot_id]).get(run.pk, Reach())


class _Sending(NamedTuple):
    chat: int | None
    at: datetime
    zone: str


def _sending(delivery: Delivery) -> _Sending:
    return _Sending(delivery.subscriber_id, delivery.run.started_at, delivery.run.bot.time_zone)


def _members_reached(sendings: list[_Sending]) -> Iterator[int | None]:
    """The chat's latest count of members, up to each sending's day."""
    history: dict[int | None, list[tuple[date, int]]] = defaultdict(list)
    counts = MemberCount.objects.filter(chat__in={each.chat for each in sendings}).order_by("day")
    for chat, day, count in counts.values_list("chat", "day", "members"):
        history[chat].append((day, count))
    for chat_id, at, zone in sendings:
        known = bisect_right(
            history[chat_id], at.astimezone(ZoneInfo(zone)).date(), key=itemgetter(0)
        )
        yield history[chat_id][known - 1][1] if known else None


def lost_lately(now: datetime) -> Q:
    """A group that has removed the bot has only left, as a person may."""
    changes = ConsentEvent.objects.filter(
        subscriber=OuterRef("pk"), subject="reachability", at__gt=now - _LOSS_SHOWN_FOR
    )
    is_meant = Q(chat_type=ChatType.CHANNEL) | Q(reachability=Reachability.UNREACHABLE)
    return IS_LOST & is_meant & Q(Exists(changes.filter(changed=True)))


def left_out(version: Version, now: datetime) -> list[str]:
    return left_out_of(version.campaign.bot_id, version.audience, now)


def left_out_of(bot_id: int, audience: Audience, now: datetime) -> list[str]:
    """Warnings about the groups and channels that it is meant for, and will not reach."""
    meant = selection.meant(bot_id, audience).filter(IS_CHAT)
    is_chosen = Q(pk__in=audience.get("chats", []))
    missed = meant.filter((is_chosen & ~Status.ACTIVE.condition) | lost_lately(now))
    return [
        _("The bot may not post in “%s”, so it will be left out.") % chat
        if chat.subscribed
        else _("Posting in “%s” is stopped, so it will be left out.") % chat
        for chat in missed.order_by("pk")[:_MOST_NAMED]
    ]
