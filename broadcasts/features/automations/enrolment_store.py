"""Starts and ends enrolments. The caller has their subscribers locked."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, QuerySet

from broadcasts.botapi.json_types import Json
from broadcasts.features.automations import control_draws, open_questions, step_messages
from broadcasts.features.automations.workflow import Workflow
from broadcasts.models import Automation, Enrolment, Reason, Step
from broadcasts.models.automation import LeftQuestion
from broadcasts.runtime import queues
from subscribers import batches, clock, locks, segments
from subscribers.models import Status, Subscriber

_STORED = [field.attname for field in Enrolment._meta.fields]
_CHANGING = (
    *("step_id", "occasion", "data", "ahead", "newest_step", "since"),
    *("due_at", "awaited", "asked_at", "is_prompt", "ending", "ended_at"),
)
_REASONS = {
    Enrolment.Ending.UNSUBSCRIBED: Reason.UNSUBSCRIBED,
    Enrolment.Ending.UNREACHABLE: Reason.UNREACHABLE,
}
_ERASED = "erased"


class Start(NamedTuple):
    occasion: str
    at: datetime
    data: Json | None = None  # of the event that starts it


def lock(ids: Collection[int], skip_locked: bool = False) -> list[int]:
    return locks.lock(ids, skip_locked=skip_locked)


def who_may_enter(automation: Automation, among: QuerySet[Subscriber]) -> QuerySet[Subscriber]:
    earlier = Enrolment.objects.filter(subscriber=OuterRef("pk"), automation=automation)
    # Each date is an occasion of its own, and the table keeps it from coming twice.
    if automation.repeats or automation.kind == Automation.Kind.DATE:
        earlier = earlier.filter(Enrolment.IS_OPEN)
    return _eligible(automation, among).filter(~Exists(earlier))


def _eligible(automation: Automation, among: QuerySet[Subscriber]) -> QuerySet[Subscriber]:
    found = among.filter(Status.ACTIVE.condition)
    if automation.ending_tag_id:
        found = found.exclude(segments.has_any_tag([automation.ending_tag_id]))
    return found


def enrol(automation: Automation, ids: Collection[int], is_prompt: bool = False) -> int:
    """Starts their enrolments now. Returns how many were let in."""
    now = clock.now()
    return enrol_at(automation, dict.fromkeys(ids, Start(now.isoformat(), now)), is_prompt)


def enrol_at(automation: Automation, starts: Mapping[int, Start], is_prompt: bool = False) -> int:
    """`starts` is by subscriber."""
    if not starts or not (workflow := Workflow(automation)).first:
        return 0
    common = {
        "automation_id": automation.pk,
        "step_id": workflow.first.pk,
        "ahead": list(workflow.steps)[list(workflow.steps).index(workflow.first.pk) + 1 :],
        "newest_step": workflow.newest,
        "is_prompt": is_prompt,
        "ending": "",
    }
    rows = []
    entering = who_may_enter(automation, Subscriber.objects.filter(pk__in=starts))
    ids = list(entering.order_by("pk").values_list("pk", flat=True))
    held = control_draws.held_out(workflow, {pk: starts[pk].at for pk in ids})
    for pk in ids:
        occasion, at, data = starts[pk]
        times = {"started_at": at, "since": at, "due_at": at}
        own = {"subscriber_id": pk, "occasion": occasion, "data": data, "held_out": pk in held}
        rows.append(common | times | own)
    if added := len(batches.insert(Enrolment, rows, returning="id")):
        queues.publish_on_commit(queues.ADVANCE, automation_id=automation.pk)
    return added


def end(enrolments: QuerySet[Enrolment], ending: Enrolment.Ending, may_write: bool = True) -> int:
    """A message of theirs that still waits, such as for quiet hours, is not sent."""
    found = dict(enrolments.filter(Enrolment.IS_OPEN).values_list("pk", "awaited"))
    if not found:
        return 0
    step_messages.withdraw(found.values(), _REASONS.get(ending, Reason.LEFT_SERIES))
    asking = Enrolment.objects.filter(pk__in=found, asked_at__isnull=False)
    left = [LeftQuestion(*row) for row in asking.values_list(*LeftQuestion._fields)]
    _pass_completed_steps(found)
    Enrolment.objects.filter(Enrolment.IS_OPEN, pk__in=found).update(
        ending=ending, ended_at=clock.now(), due_at=None, awaited=None, asked_at=None, data=None
    )
    open_questions.tidy_after(left, may_write)
    return len(found)


def resume(automation: Automation, ids: Collection[int]) -> None:
    """Whoever goes through it only once, and left by changing an answer, goes on from there."""
    if automation.repeats:
        return
    people = _eligible(automation, Subscriber.objects.filter(pk__in=ids))
    later = automation.enrolments.filter(subscriber=OuterRef("subscriber"), pk__gt=OuterRef("pk"))
    left = automation.enrolments.filter(~Exists(later), ending=Enrolment.Ending.ANSWER)
    if resumed := list(left.filter(subscriber__in=people)):
        step_messages.free_keys(automation.bot_id, resumed)
        rows = Enrolment.objects.filter(pk__in=[each.pk for each in resumed])
        rows.update(ending="", ended_at=None, due_at=clock.now())
        queues.publish_on_commit(queues.ADVANCE, automation_id=automation.pk)


@transaction.atomic
def forget(enrolments: QuerySet[Enrolment]) -> None:
    """Deletes enrolments, and leaves a count at each one's step, so that figures still add up."""
    _pass_completed_steps(dict(enrolments.values_list("pk", "awaited")))
    by_step: dict[int, Counter[str]] = defaultdict(Counter)
    for step_id, ending in enrolments.values_list("step", "ending"):
        by_step[step_id][ending or _ERASED] += 1
    for step in Step.objects.filter(pk__in=by_step).select_for_update(no_key=True):
        step.forgotten = Counter(step.forgotten) + by_step[step.pk]
        step.save(update_fields=["forgotten"])
    enrolments.delete()


def _pass_completed_steps(awaited: Mapping[int, int | None]) -> None:
    """Whoever has just had a step's message leaves after that step. `awaited` is by enrolment."""
    completed, now = step_messages.completed_among(awaited.values()), clock.now()
    ids = [pk for pk, message_id in awaited.items() if message_id in completed]
    past = Enrolment.objects.filter(pk__in=ids, asked_at=None)  # a question is not over by arriving
    enrolments = list(past.prefetch_related("automation__steps"))
    for enrolment in enrolments:
        enrolment.since = now
        Workflow(enrolment.automation).advance(enrolment, now)
    store(enrolments)


def store(enrolments: Collection[Enrolment]) -> None:
    """Writes enrolments in one statement, however much they differ."""
    rows = [{name: getattr(enrolment, name) for name in _STORED} for enrolment in enrolments]
    batches.insert(Enrolment, rows, unique=["id"], overwrite=_CHANGING)
    staying = [each for each in enrolments if each.ending not in _REASONS]
    open_questions.tidy_after(each.left_question for each in staying if each.left_question)
    for enrolment in enrolments:
        enrolment.left_question = None


def people_inside(automations: list[Automation]) -> Counter[int]:
    """The number of people inside, by each automation's id."""
    owners = dict(Step.objects.filter(automation__in=automations).values_list("pk", "automation"))
    inside = Enrolment.objects.filter(Enrolment.IS_OPEN, step__in=list(owners)).values_list("step")
    counts: Counter[int] = Counter()
    for step_id, count in inside.annotate(count=Count("*")).order_by():
        counts[owners[step_id]] += count
    return counts
