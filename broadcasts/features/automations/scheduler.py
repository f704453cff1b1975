"""An automation's task, and what the sweep does to wake it."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from broadcasts.features.automations import (
    dates,
    enrolment_store,
    open_questions,
    step_messages,
    step_versions,
)
from broadcasts.features.automations.step_batches import Batch
from broadcasts.features.automations.workflow import Workflow
from broadcasts.models import Automation, Enrolment, Poller, Reason, Step, Update
from broadcasts.runtime import queues
from subscribers import batches, clock, leases, selection
from subscribers.models import Bot

LEASE_SECONDS = 10
_SLICE_SECONDS = 1
_IDS_PER_STEP = 100_000
_OVERDUE_AFTER = timedelta(minutes=1)
_IS_DUE = Q(
    Q(prompt__isnull=False) | Q(other__isnull=False), automation__active=True, is_held=False
)
_OVERLOOKED_AFTER = timedelta(seconds=4)


def wake_due(now: datetime) -> None:
    """With nothing due, this sweep step reads one index entry for each step, however many wait."""
    leases.end_lapsed(Automation.objects.all())
    for step in step_versions.live_sends().filter(is_held=True):
        if not step_versions.problem_of(step):
            Step.objects.filter(pk=step.pk).update(is_held=False)
    busy = (
        _with_first_due(now).filter(_IS_DUE | Q(review_cursor__isnull=False)).values("automation")
    )
    has_work = Q(pk__in=busy) | Q(active=True, enrolling__isnull=False)
    for pk in Automation.objects.filter(has_work, lease_token=None).values_list("pk", flat=True):
        queues.publish(queues.ADVANCE, automation_id=pk)
    looking = Automation.objects.filter(
        kind=Automation.Kind.DATE, active=True, dates_due_at__lte=now
    )
    for pk in looking.values_list("pk", flat=True):
        queues.publish(queues.FIND_DATES, automation_id=pk)


def overdue(now: datetime) -> QuerySet[Automation]:
    """The automations with a step that could have been taken a minute ago."""
    steps = _with_first_due(now - _OVERDUE_AFTER).filter(_IS_DUE)
    return Automation.objects.filter(pk__in=steps.values("automation"))


def work_on(automation_id: int) -> None:
    """People who have just written go first, and need no lease, so a crowd never holds them up."""
    deadline = time.monotonic() + _SLICE_SECONDS
    row = Automation.objects.filter(pk=automation_id)

    def repeat(task: Callable[[Workflow], int]) -> bool:
        """Returns whether some is left. Each round reads the steps, which staff may be editing."""
        while automation := row.select_related("bot").first():
            if not task(Workflow(automation)):
                return False
            if time.monotonic() > deadline:
                return True
            batches.let_others_write()
        return False

    has_more = repeat(lambda workflow: _advance(workflow, is_prompt=True))
    if _has_other_work(automation_id):
        with leases.leased(row, LEASE_SECONDS) as lease:
            has_more |= bool(lease) and repeat(_one_round)
    if has_more:
        queues.publish(queues.ADVANCE, automation_id=automation_id)


def is_catching_up(bot: Bot) -> bool:
    """Whether a /stop that was sent while Telecast was down may not have been read yet."""
    unhandled = Update.objects.filter(bot=bot, handled_at=None)
    if bot.updates != Bot.Updates.POLL:
        return unhandled.filter(received_at__lt=clock.now() - _OVERLOOKED_AFTER).exists()
    earlier = unhandled.filter(received_at__lte=OuterRef("caught_up_at"))
    alive = Poller.objects.filter(bot=bot, lease_until__gt=clock.now(), caught_up_at__isnull=False)
    return not alive.filter(~Exists(earlier)).exists()


def write_off_due() -> None:
    """Writes off due steps after a restore, since any may have been taken since the backup."""
    for automation in Automation.objects.filter(deleted=False).select_related("bot"):
        now, workflow = clock.now(), Workflow(automation)
        if automation.kind == Automation.Kind.DATE and automation.active:
            dates.enrol_all(automation, now, should_stop=lambda: False)
        # A question may have been answered since, and the steps after it taken.
        is_awaiting = Q(awaited__isnull=False) | Q(asked_at__isnull=False)
        awaiting = automation.enrolments.filter(Enrolment.IS_OPEN, is_awaiting)
        for step in workflow.steps.values():
            for ids in batches.of_ids(awaiting.filter(step=step)):
                enrolments = list(Enrolment.objects.filter(pk__in=ids))
                for enrolment in enrolments:
                    enrolment.due_at, enrolment.asked_at = enrolment.since, None
                    workflow.advance(enrolment, now)
                enrolment_store.store(enrolments)
                open_questions.wake_waiting([each.subscriber_id for each in enrolments])
    # Until nothing is left, since a tag step can start another automation.
    while sum(
        Batch(workflow, step, is_prompt, writes_off=True).take()
        for workflow in map(Workflow, Automation.objects.filter(deleted=False))
        for step in workflow.steps.values()
        for is_prompt in (True, False)
    ):
        pass


def _with_first_due(by: datetime) -> QuerySet[Step]:
    own = Enrolment.objects.filter(step=OuterRef("pk"), due_at__lte=by).order_by("due_at")
    # As a list, since SQLite uses no index for a bare boolean column.
    return Step.objects.alias(
        prompt=Subquery(own.filter(is_prompt__in=[True]).values("due_at")[:1]),
        other=Subquery(own.filter(is_prompt__in=[False]).values("due_at")[:1]),
    )


def _has_other_work(automation_id: int) -> bool:
    steps = _with_first_due(clock.now()).filter(automation=automation_id)
    is_edited = Q(review_cursor__isnull=False) | Q(automation__enrolling__isnull=False)
    return steps.filter(Q(other__isnull=False) | is_edited).exists()


def _one_round(workflow: Workflow) -> int:
    reviewed = sum(
        _review(step) for step in workflow.steps.values() if step.review_cursor is not None
    )
    return reviewed + _enrol_some(workflow.automation) + _advance(workflow, is_prompt=False)


def _advance(workflow: Workflow, is_prompt: bool) -> int:
    steps = _with_first_due(clock.now()).filter(_IS_DUE, automation=workflow.automation)
    lane = Q(prompt__isnull=False) if is_prompt else Q(other__isnull=False)
    due = [
        workflow.steps[pk]
        for pk in steps.filter(lane).values_list("pk", flat=True)
        if pk in workflow.steps
    ]
    if not due or is_catching_up(workflow.automation.bot):
        return 0
    return sum(Batch(workflow, step, is_prompt).take() for step in due)


@transaction.atomic
def _review(step: Step) -> int:
    """Marks a batch of people at an edited step as due, which works their time out anew."""
    rest = step.enrolments.filter(Enrolment.IS_OPEN, pk__gt=step.review_cursor or 0)
    people = dict(rest.order_by("pk").values_list("pk", "subscriber")[: batches.size()])
    enrolment_store.lock(list(people.values()))
    chosen = Enrolment.objects.filter(pk__in=people)
    if step.automation.deleted:
        enrolment_store.end(chosen, Enrolment.Ending.DELETED)
    else:
        chosen.filter(due_at__isnull=False).update(due_at=clock.now())
        if step.removed:
            step_messages.withdraw(chosen.values_list("awaited", flat=True), Reason.STEP_REMOVED)
    # A further edit meanwhile has set the cursor back, and that stands.
    unedited = Step.objects.filter(pk=step.pk, review_cursor=step.review_cursor)
    unedited.update(review_cursor=max(people, default=None))
    return len(people)


def _enrol_some(automation: Automation) -> int:
    """The next of the segment that staff asked for. Returns 1 unless there was none."""
    if automation.enrolling is None or not automation.active:
        return 0
    after, last = automation.enrolling_cursor, automation.enrolling["last"]
    members = selection.recipients(automation.bot_id, {"segments": [automation.enrolling["rule"]]})
    end = min(last, after + _IDS_PER_STEP)
    ahead = members.filter(pk__gt=after, pk__lte=end).order_by("pk")
    ids = list(ahead.values_list("pk", flat=True)[: batches.size()])
    if len(ids) == batches.size():
        end = ids[-1]
    with transaction.atomic():
        enrolment_store.enrol(automation, enrolment_store.lock(ids))
        row = Automation.objects.filter(pk=automation.pk, enrolling_cursor=after)
        if not row.update(enrolling_cursor=end):  # another task has taken this one's place
            transaction.set_rollback(True)
        elif end == last:
            Automation.objects.filter(pk=automation.pk).update(enrolling=None)
    return 1
