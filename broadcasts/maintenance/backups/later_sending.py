"""What the database that a restore replaces has started since the backup, and must not go again."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from broadcasts.campaigns import plans
from broadcasts.maintenance.backups import any_version
from broadcasts.models import (
    Campaign,
    DirectMessage,
    Occurrence,
    RecipientList,
    Run,
    Schedule,
    SpentKey,
)
from broadcasts.scheduling import beat_rows, earlier_runs, firing, issues, schedules
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.phrases import gettext as _

_Outcome = Occurrence.Outcome


class Sent(NamedTuple):
    bot: int  # its Telegram id
    campaign: int
    key: str


class Post(NamedTuple):
    """A campaign, and when it was last sent."""

    bot: int  # its Telegram id
    campaign: int
    name: str
    at: datetime


class Times(NamedTuple):
    """The times at which a schedule has sent."""

    created_at: datetime  # which tells it from another schedule that was given the same id
    fingerprint: str
    started: list[datetime]
    moves: list[tuple[datetime, datetime]]  # from where those that were moved came, and to where


class Sending(BaseModel):
    runs: list[Sent] = []
    posts: list[Post] = []
    spent_keys: list[str] = []
    schedules: dict[int, Times] = {}
    lists: dict[str, str] = {}  # the file's hash, by its run's key


def read(since: datetime) -> Sending:
    runs = Run.objects.filter(started_at__gte=since)
    # Other routes make their keys of row numbers, which the restored database gives out again.
    called = runs.filter(route__in=SpentKey.ROUTES).values_list("key", flat=True)
    spent = list(map(SpentKey.of_run, called))
    if any_version.fields(DirectMessage):
        messages = DirectMessage.objects.filter(created_at__gte=since)
        spent += [
            SpentKey.of_message(*row)
            for row in messages.values_list("bot__telegram_id", "key_digest")
        ]
    if any_version.fields(SpentKey):
        spent += SpentKey.objects.values_list("pk", flat=True)
    sends = runs.filter(kind=Run.Kind.SEND).values_list("bot__telegram_id", "campaign", "key")
    lists = RecipientList.objects.filter(run__in=runs).values_list("run__key", "sha256")
    return Sending(
        runs=list(map(Sent._make, sends)),
        posts=_read_posts(since),
        spent_keys=spent,
        schedules=dict(_read_times(since)),
        lists=dict(lists) if any_version.fields(RecipientList) else {},
    )


def apply(sending: Sending) -> list[Schedule]:
    """Returns the schedules that it paused, because their post has gone out at another time."""
    SpentKey.spend(sending.spent_keys)
    lost = [run for run in sending.runs if not Run.objects.filter(key=run.key).exists()]
    for run in (run for run in lost if run.key in sending.lists):
        same = RecipientList.objects.filter(campaign=run.campaign, sha256=sending.lists[run.key])
        SpentKey.spend(map(SpentKey.of_list, same.filter(run=None)))
    posts = {(run.bot, run.campaign) for run in lost}
    for post in lost_posts(sending):
        posts.add((post.bot, post.campaign))
        if campaign := _campaign_of(post).first():
            _campaign_of(post).update(lost_run_at=post.at)
            plans.fulfil(campaign)
    paused = []
    for schedule in filter(None, map(firing.lock, Schedule.objects.values_list("pk", flat=True))):
        bot, is_coming = schedule.campaign.bot.telegram_id, bool(schedule.next_due_at)
        times = sending.schedules.get(schedule.pk)
        if not times or times.created_at != schedule.created_at:
            times = Times(schedule.created_at, schedule.fingerprint, [], [])
        waiting = issues.waiting(clock.now()).filter(schedule=schedule)
        sent_issues = [each.due_at for each in waiting if (bot, each.campaign_id) in posts]
        has_sent = _record_times(schedule, times, sent_issues)
        if is_coming and not schedule.paused:
            is_ahead = (bot, schedule.campaign_id) in posts and beat_rows.read(schedule).at
            if is_ahead or (has_sent and times.fingerprint != schedule.fingerprint):
                schedules.set_paused(schedule, True, OPERATOR)
                paused.append(schedule)
    return paused


def lost_posts(sending: Sending) -> list[Post]:
    """Those whose last run the backup lacks, with or without its campaign."""
    return [
        post
        for post in sending.posts
        if not _campaign_of(post).filter(runs__started_at__gte=post.at).exists()
    ]


def _campaign_of(post: Post) -> QuerySet[Campaign]:
    return Campaign.objects.filter(pk=post.campaign, bot__telegram_id=post.bot)


def _read_posts(since: datetime) -> list[Post]:
    runs = Run.objects.filter(started_at__gte=since, kind=Run.Kind.SEND)
    sends = runs.broadcasts() if "mode" in any_version.fields(Run) else runs
    rows = earlier_runs.reaching_anyone(sends).values_list(
        "bot__telegram_id", "campaign", "campaign__name", "started_at"
    )
    posts = list(map(Post._make, rows))
    if "lost_run_at" in any_version.fields(Campaign):
        marked = Campaign.objects.filter(lost_run_at__gte=since)
        posts += map(
            Post._make, marked.values_list("bot__telegram_id", "pk", "name", "lost_run_at")
        )
    in_order = sorted(posts, key=lambda post: post.at)
    return list({post.campaign: post for post in in_order}.values())


def _read_times(since: datetime) -> Iterator[tuple[int, Times]]:
    can_move = "moved_to" in any_version.fields(Occurrence)
    for pk, created_at, fingerprint in Schedule.objects.values_list(
        "pk", "created_at", "fingerprint"
    ):
        own = Occurrence.objects.filter(schedule=pk)
        # One without a run was carried over by an earlier restore.
        is_recent = Q(run__started_at__gte=since) | Q(due_at__gte=since)
        started = own.filter(is_recent, outcome=_Outcome.STARTED).values_list("due_at", flat=True)
        moved = own.filter(moved_to__in=started).values_list("due_at", "moved_to")
        moves = [(due, to) for due, to in moved if to] if can_move else []
        yield pk, Times(created_at, fingerprint, list(started), moves)


def _record_times(schedule: Schedule, times: Times, sent_issues: list[datetime]) -> bool:
    """Returns whether the backup did not know one of them."""
    rows = schedule.occurrences
    known = set(rows.filter(outcome=_Outcome.STARTED).values_list("due_at", flat=True))
    if not (new := {*times.started, *sent_issues} - known):
        return False
    sent = {
        "outcome": _Outcome.STARTED,
        "detail": _("Its report was lost when a backup was restored."),
    }
    for due in new:
        rows.update_or_create(due_at=due, defaults=sent)
    for due, to in times.moves:
        rows.update_or_create(due_at=due, defaults={"outcome": _Outcome.MOVED, "moved_to": to})
    firing.start_afresh(schedule, clock.now())
    return True
