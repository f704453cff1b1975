"""Reads a feed, and stores which of its items are new."""

from collections import Counter
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet

from broadcasts.composing.feed_data import Item
from broadcasts.features.feeds import downloads, marks
from broadcasts.features.feeds.marks import Marked
from broadcasts.models import Feed, FeedItem, FeedMark, Occurrence, Schedule
from subscribers import clock
from subscribers.errors import Refusal

_State = FeedItem.State
_NEWEST_KEPT = 3
_MOST_MARKS = 40  # of one item, since some feeds make up a new id at each request
_NEARLY_ALL, _FEWEST_HELD = 0.8, 3


def in_use() -> QuerySet[Feed]:
    """The feed of a schedule that is paused or has ended is left alone."""
    awaiting = Occurrence.objects.filter(outcome=Occurrence.Outcome.READING).values("schedule")
    schedules = Schedule.objects.filter(Q(next_due_at__isnull=False) | Q(pk__in=awaiting))
    return Feed.objects.filter(pk__in=schedules.values("feed"))


def is_paused(feed: Feed) -> bool:
    """A feed is not paused while another schedule goes on sending its items."""
    return feed.schedules.filter(paused=True).exists() and not in_use().filter(pk=feed.pk).exists()


def refresh(feed: Feed) -> None:
    """A failure becomes the feed's problem, and changes nothing else."""
    row = Feed.objects.filter(pk=feed.pk)
    try:
        fetched = downloads.fetch_if_changed(feed.address, feed.validators)
    except Refusal as problem:
        row.update(problem=str(problem))
        return
    if fetched:
        store(feed, fetched)
    else:
        row.update(problem="", read_at=clock.now(), was_paused=False)


def lock(feed_id: int) -> Feed | None:
    """Taken after the locks of its campaign and its schedule. It guards the feed's items."""
    return Feed.objects.select_for_update(no_key=True).filter(pk=feed_id).first()


def store(feed: Feed, fetched: downloads.Fetched) -> None:
    listed = marks.of(fetched.document)
    with transaction.atomic():
        if not (locked := lock(feed.pk)):
            return
        now = clock.now()
        _store_items(locked, listed, now)
        locked.started_at, locked.read_at, locked.problem = locked.started_at or now, now, ""
        locked.validators, locked.about = fetched.validators, fetched.document.about
        locked.was_paused = False
        if listed:  # a feed that is empty for a moment must not make a move look harmless
            locked.size, locked.newest = len(listed), newest(listed)
        locked.save()


def newest(listed: list[Marked]) -> list[Item]:
    return [entry.item for entry in _oldest_first(listed)[-_NEWEST_KEPT:]]


def start_again() -> None:
    """Resets every feed after a restore, when nobody knows which items have been sent."""
    FeedItem.objects.filter(state__in=FeedItem.UNSENT).update(state=_State.PASSED)
    FeedItem.objects.filter(data__isnull=False).update(data=None)  # so that no run gives any back
    Feed.objects.update(started_at=None, validators={}, due_at=clock.now())


def _store_items(feed: Feed, listed: list[Marked], now: datetime) -> None:
    wanted = {mark for entry in listed for mark in entry.marks}
    stored = dict(feed.marks.filter(digest__in=wanted).values_list("digest", "item"))
    known, new = [], []
    for entry in listed:
        if ids := {stored[mark] for mark in entry.marks if mark in stored}:
            known.append((min(ids), entry))
        else:
            new.append(entry)
    _follow_edits(feed, known, stored)

    backlog = set(_backlog(feed, listed, [entry for _pk, entry in known]))
    fresh = [entry for entry in new if entry not in backlog]
    hold = _reason_to_hold(feed, len(fresh), len(known))
    state = {"state": _State.HELD, "held_for": hold} if hold else {"state": _State.WAITING}
    rows = [(entry, FeedItem(state=_State.PASSED)) for entry in backlog]
    rows += [(entry, FeedItem(data=entry.item, **state)) for entry in _oldest_first(fresh)]
    for _entry, row in rows:
        row.feed, row.found_at = feed, now
    FeedItem.objects.bulk_create(row for _entry, row in rows)
    FeedMark.objects.bulk_create(
        FeedMark(feed=feed, item=row, digest=mark) for entry, row in rows for mark in entry.marks
    )


def _follow_edits(feed: Feed, known: list[tuple[int, Marked]], stored: dict[str, int]) -> None:
    """An item keeps its old marks and gains the new, and goes out as it reads by then."""
    edited = {pk: entry for pk, entry in known if not entry.marks <= stored.keys()}
    counts = Counter(feed.marks.filter(item__in=edited).values_list("item", flat=True))
    FeedMark.objects.bulk_create(
        FeedMark(feed=feed, item_id=pk, digest=mark)
        for pk, entry in edited.items()
        if counts[pk] < _MOST_MARKS
        for mark in entry.marks - stored.keys()
    )
    latest = dict(known)
    for row in feed.items.filter(state__in=FeedItem.UNSENT, pk__in=latest):
        if row.data != latest[row.pk].item:
            feed.items.filter(pk=row.pk).update(data=latest[row.pk].item)


def _backlog(feed: Feed, listed: list[Marked], known: list[Marked]) -> list[Marked]:
    """The backlog includes old items that come into view, as when a newer one was deleted."""
    if not feed.started_at:
        return list(set(listed) - set(known))
    if not known:
        return []
    before = min(feed.started_at.isoformat(), *(entry.item["date"] for entry in known))
    at_the_end = listed[listed.index(known[-1]) + 1 :]
    return [entry for entry in at_the_end if "" < entry.item["date"] < before]


def _reason_to_hold(feed: Feed, new: int, known: int) -> FeedItem.Hold | None:
    if feed.was_paused or is_paused(feed):
        return FeedItem.Hold.PAUSE
    return FeedItem.Hold.MOVE if _looks_like_a_move(feed, new, known) else None


def _looks_like_a_move(feed: Feed, new: int, known: int) -> bool:
    """A feed has not moved if the old items are still there, however many have joined them."""
    is_nearly_all = new >= max(_FEWEST_HELD, _NEARLY_ALL * (new + known))
    return is_nearly_all and known < feed.size / 2


def _oldest_first(entries: list[Marked]) -> list[Marked]:
    """Without dates to say otherwise, a feed has its newest item first."""
    entries = entries[::-1]
    is_dated = all(entry.item["date"] for entry in entries)
    return sorted(entries, key=lambda entry: entry.item["date"]) if is_dated else entries
