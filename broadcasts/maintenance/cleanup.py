"""The nightly removal of what is no longer needed. Runs keep their totals."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django_celery_results.models import TaskResult

from broadcasts import registry
from broadcasts.campaigns import references
from broadcasts.maintenance import statistics, uploads
from broadcasts.models import (
    Click,
    ConnectLink,
    Delivery,
    DirectMessage,
    FormKey,
    GoalCredit,
    LoginLink,
    Occurrence,
    Run,
    RunTask,
    Update,
    Worker,
    WrongCode,
)
from broadcasts.models.delivery import IS_DIRECT
from broadcasts.reporting import clicks
from broadcasts.sending import control_groups, timing
from subscribers import batches, clock
from subscribers.models import (
    BulkChange,
    ConsentEvent,
    ErasureNotice,
    Event,
    Import,
    Job,
    RejectedRow,
    Subscriber,
)

_KEEP_BOOKKEEPING = timedelta(days=7)


def clean_up(should_stop: Callable[[], bool]) -> None:
    statistics.refresh()
    for rows in _obsolete(clock.now()):
        for ids in batches.of_ids(rows):
            batch = rows.model._default_manager.filter(pk__in=ids)
            for model, prepare in [(Delivery, _keep_outcomes), *registry.added().before_cleanup]:
                if rows.model is model:
                    prepare(batch.all())
            batch.delete()
            if should_stop():
                return
            batches.let_others_write()
    _anonymise_results(should_stop)
    uploads.delete_unused(clock.now(), should_stop)


def _anonymise_results(should_stop: Callable[[], bool]) -> None:
    """Who clicked and who reached a goal goes with a run's deliveries. How many did stays."""
    old_clicks = Click.objects.filter(link__run__cleaned=True)
    old_goals = GoalCredit.objects.filter(run__cleaned=True)
    is_named = Q(pk__in=old_clicks.values("subscriber")) | Q(pk__in=old_goals.values("subscriber"))
    for ids in batches.of_ids(Subscriber.objects.filter(is_named)):
        clicks.anonymise(old_clicks.filter(subscriber__in=ids))
        old_goals.filter(subscriber__in=ids).update(subscriber=None)
        if should_stop():
            return
        batches.let_others_write()


def _obsolete(now: datetime) -> Iterator[QuerySet[Model]]:
    old = now - _KEEP_BOOKKEEPING
    Session.objects.filter(expire_date__lt=now).delete()
    open_tasks = RunTask.objects.filter(run__ended_at=None).values("task_id")
    yield TaskResult.objects.filter(date_done__lt=old).exclude(task_id__in=open_tasks)
    yield RunTask.objects.filter(run__ended_at__lt=old)
    yield Worker.objects.filter(seen_at__lt=old)
    yield Update.objects.filter(handled_at__lt=old)
    yield FormKey.objects.filter(started_at__lt=old)
    yield Occurrence.objects.filter(outcome=Occurrence.Outcome.EMPTY, due_at__lt=old)
    yield LoginLink.objects.filter(expires_at__lt=old)
    yield ConnectLink.objects.filter(expires_at__lt=old)
    yield WrongCode.objects.filter(at__lt=old)
    yield ErasureNotice.objects.filter(at__lt=now - ErasureNotice.KEPT_FOR)
    yield BulkChange.objects.filter(created_at__lt=old).exclude(state__in=Job.BUSY)

    imports = Import.objects.filter(created_at__lt=old).exclude(state__in=Job.BUSY)
    for job in imports.exclude(file=""):
        job.forget_file()
    yield RejectedRow.objects.filter(job__in=imports)

    for find in registry.added().obsolete:
        yield from find(now) or ()

    if days := settings.TELECAST_EVENT_RETENTION_DAYS:
        yield Event.objects.filter(at__lt=now - timedelta(days=days))

    if settings.TELECAST_RETENTION_DAYS:
        # The cap's window is longer than the one for recalls, so it covers both.
        keep = max(timedelta(days=settings.TELECAST_RETENTION_DAYS), timing.CAP_WINDOW)
        expired = Run.objects.filter(ended_at__lt=now - keep, cleaned=False)
        open_children = Run.objects.filter(parent=OuterRef("pk"), ended_at=None)
        spared = Q(campaign__in=references.campaigns_in_segments()) | Q(Exists(open_children))
        spared |= Q(pk__in=[run.pk for run in control_groups.being_compared(expired, now)])
        spared |= Q(ended_at__gte=now - timedelta(days=references.days_counted_in_segments()))
        expired.exclude(spared).update(cleaned=True, data=None)
        yield _declined_strangers(now - keep)
        for logins in (AccessAttempt, AccessFailureLog, AccessLog):
            yield logins.objects.filter(attempt_time__lt=now - keep)
        for find in registry.added().past_retention:
            yield from find(now - keep) or ()
    has_rows = Exists(Delivery.objects.filter(run=OuterRef("pk")))
    for run in Run.objects.filter(has_rows, cleaned=True):
        for clean in registry.added().run_cleaners:
            yield from clean(run) or ()
        yield run.deliveries.all()


def _declined_strangers(before: datetime) -> QuerySet[Model]:
    """People of whom nothing is known but an old request to join."""
    kinds = ConsentEvent.Kind
    declined = ConsentEvent.objects.filter(kind=kinds.DECLINED, at__lt=before)
    history = ConsentEvent.objects.filter(subscriber=OuterRef("pk"))
    worth_keeping = history.filter(Q(at__gte=before) | Q(kind=kinds.UNSUBSCRIBED))
    strangers = Subscriber.objects.filter(joined_by="", admission="")
    return strangers.filter(
        ~Exists(worth_keeping),
        pk__in=declined.values("subscriber"),
        deliveries=None,
        conversation=None,
    )


def _keep_outcomes(deliveries: QuerySet[Delivery]) -> None:
    """A direct message outlives its delivery, with its key's digest and how it ended."""
    ids_by_outcome = defaultdict(list)
    originals = deliveries.filter(IS_DIRECT, run__kind=Run.Kind.SEND)
    for direct_id, state, reason in originals.values_list("direct", "state", "reason"):
        ids_by_outcome[state, reason].append(direct_id)
    for (state, reason), ids in ids_by_outcome.items():
        DirectMessage.objects.filter(pk__in=ids).update(
            last_state=state, last_reason=reason, **DirectMessage.BLANK
        )
