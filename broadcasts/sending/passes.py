"""The order within a run: who belongs to each pass of planning, and where the passes begin.

A pass goes once round the ids, from the run's starting point. The last takes the whole audience,
so nobody is lost by changing between passes, and the ledger's key keeps anyone from coming twice.
It gives ranks too, so an earlier pass can stop once it is far enough ahead of the sender.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from broadcasts.models import Delivery, Run
from broadcasts.models.delivery import Rank
from subscribers import activity, id_lists, selection
from subscribers.models import Subscriber, Tagging

# The last pass after that of the first has stopped early, so that it must look for them too.
LAST_WITH_FIRST = Rank.REST + 1

# Steps of this size round a circle keep falling into its widest gaps.
_GOLDEN_SECTION = (5**0.5 - 1) / 2
_SAMPLE = 500
_IDS_PLANNED_PER_SECOND = 20_000  # on a slow machine
_SECONDS_TO_SPARE = 2
_CAUTION_FOR_FIRST = 3  # their segments may be slow to search, and staff were promised their order


class Stretch(NamedTuple):
    """The ids that a pass has before it, until it must turn to the lowest or is over."""

    after: int
    last: int


def audience(run: Run) -> QuerySet[Subscriber]:
    return selection.recipients(run.bot_id, run.version.audience)


def following(run: Run, rank: Rank) -> Rank:
    after = Rank(rank + 1)
    return Rank.ACTIVE if after is Rank.FIRST and "first" not in run.version.rules else after


def condition(run: Run, rank: Rank) -> Q:
    """Who of the audience belongs to that pass, or to an earlier one."""
    if rank is Rank.GROUPS:
        return Q(chat_id__lt=0)
    if rank is Rank.FIRST:
        first = run.version.rules["first"]
        return selection.any_of(run.bot_id, first.get("tags"), first.get("segments"))
    return activity.since(run.started_at - activity.RECENT) if rank is Rank.ACTIVE else Q()


def first_among(run: Run, ids: Collection[int]) -> set[int]:
    first = run.version.rules["first"]
    # Tags are read by range. Joined to a list of ids, everyone's may be read for each chunk.
    span = min(ids, default=0), max(ids, default=0)
    taggings = Tagging.objects.filter(tag__in=first.get("tags", []), subscriber__pk__range=span)
    found = set(taggings.values_list("subscriber", flat=True)).intersection(ids)
    if rules := first.get("segments"):
        among = Subscriber.objects.filter(pk__in=id_lists.as_sql(ids))
        found.update(
            among.filter(selection.any_of(run.bot_id, None, rules)).values_list("pk", flat=True)
        )
    return found


def is_far_ahead(run: Run, rank: Rank, now: datetime) -> bool:
    """Whether those who are planned will keep the sender busy until the last pass is over."""
    seconds = run.plan_end / _IDS_PLANNED_PER_SECOND + _SECONDS_TO_SPARE
    needed, unsent = int(run.bot.rate * seconds), run.recipients - run.sent
    if rank is not Rank.FIRST:
        return unsent > needed
    needed *= _CAUTION_FOR_FIRST
    due = run.deliveries.filter(state=Delivery.State.PENDING, due_at__lte=now)
    return unsent > needed and due[needed:].exists()


def indexed_condition(run: Run, rank: Rank) -> Q:
    """As much of `condition` as an index finds, so that a pass can jump to its next member."""
    has_segments = rank is Rank.FIRST and "segments" in run.version.rules["first"]
    return Q() if has_segments else condition(run, rank)


def starting_point(run: Run, members: QuerySet[Subscriber]) -> int:
    """The id after which its passes begin. It moves on with each of the bot's broadcasts."""
    earlier = Run.objects.broadcasts().filter(bot=run.bot_id, kind=Run.Kind.SEND, pk__lt=run.pk)
    if not (share := earlier.count() * _GOLDEN_SECTION % 1):
        return 0
    # An audience can crowd into a few of the ids, so the share is taken of a sample of it.
    lowest = run.bot.subscribers.order_by("pk").values_list("pk", flat=True).first() or 0
    spaced = range(lowest, run.plan_end + 1, abs(run.plan_end - lowest) // _SAMPLE + 1)
    sample = members.filter(pk__in=id_lists.as_sql(spaced))
    found = sorted(sample.values_list("pk", flat=True)) or spaced
    return found[int(share * len(found))] - 1 if found else 0


def stretch(run: Run, cursor: int) -> Stretch:
    after = run.plan_start + cursor
    if after < run.plan_end:
        return Stretch(after, run.plan_end)
    return Stretch(after - run.plan_end, run.plan_start)


def may_yet_plan(run: Run, subscriber_id: int) -> bool:
    if run.planned or subscriber_id > run.plan_end:
        return False
    ids_before = (subscriber_id - 1 - run.plan_start) % run.plan_end
    return run.plan_pass < Rank.REST or ids_before >= run.plan_cursor
