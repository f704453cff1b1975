"""Prometheus metrics. All are read from the database and the broker, so any process has them."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import accumulate

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Count, Q, Sum
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from broadcasts import registry
from broadcasts.botapi.outcomes import Verdict
from broadcasts.models import GoalCredit, Heartbeat, Pace, Run, Worker
from broadcasts.monitoring import broker, disk, workers
from broadcasts.runtime import backup_folder, queues, worker_stats
from broadcasts.sending import pace as pacing
from broadcasts.sending import reply_queue, senders
from broadcasts.team import lockouts, second_factors
from subscribers import clock
from subscribers.models import IS_BARRED, Admission, Bot, Event, Subscriber

_VITALS: list[tuple[type[Counter | Gauge], str, str, str]] = [
    (Gauge, "active", "active_tasks", "Tasks that are running"),
    (Gauge, "reserved", "reserved_tasks", "Tasks that are fetched and not yet running"),
    (Gauge, "processes", "processes", "Pool processes"),
    (Gauge, "memory_bytes", "memory_bytes", "Resident memory of the largest of its processes"),
    (Counter, "cpu_seconds", "cpu_seconds", "CPU time of the worker and its pool"),
    (Counter, "retries", "task_retries", "Tasks that Celery retried"),
    (Counter, "time_limits", "time_limit_hits", "Tasks that reached a time limit"),
]
# A counter must be seen at zero, or Prometheus misses its first increase.
_ALWAYS_SHOWN = (Verdict.ACCEPTED, Verdict.THROTTLED, Verdict.UNKNOWN, Verdict.NEVER_LEFT)


class _Collector(Collector):
    def collect(self) -> Iterator[Metric]:
        alive = list(workers.alive())
        yield from (*_queues(alive), *_workers(alive), *_bots(), *_work(), *_per_person())
        yield from (*_admission(), *_logins(), *_backups())
        for gauges in registry.added().metrics:
            yield from (_family(Gauge, *gauge) for gauge in gauges())


def render() -> bytes:
    return generate_latest(_Collector())


def _family(
    kind: type[Counter | Gauge], name: str, text: str, labels: str, rows: Iterable[tuple]
) -> Metric:
    family = kind(f"telecast_{name}", text, labels=labels.split())
    for *values, number in rows:
        family.add_metric(list(map(str, values)), number)
    return family


def _queues(alive: list[Worker]) -> Iterator[Metric]:
    backlog = broker.backlog() or {}
    yield _family(Gauge, "broker_up", "Whether the broker answers", "", [(bool(backlog),)])
    yield _family(Gauge, "queue_backlog", "Tasks that wait in the broker", "queue", backlog.items())
    takers = [(queue, sum(queue in w.queues for w in alive)) for queue in queues.NAMES]
    yield _family(Gauge, "queue_consumers", "Workers that take from it", "queue", takers)
    waits = HistogramMetricFamily(
        "telecast_queue_wait_seconds", "From publishing to starting", labels=["worker", "queue"]
    )
    bounds = list(map(floatToGoString, worker_stats.WAIT_BOUNDS))
    for worker in alive:
        for queue, wait in worker.vitals["waits"].items():
            buckets = list(zip(bounds, accumulate(wait["counts"]), strict=True))
            waits.add_metric([worker.name, queue], buckets, wait["seconds"])
    yield waits


def _workers(alive: list[Worker]) -> Iterator[Metric]:
    for kind, key, name, text in _VITALS:
        yield _family(
            kind, f"worker_{name}", text, "worker", ((w.name, w.vitals[key]) for w in alive)
        )
    ages = [("sweep", Heartbeat.age("sweep")), ("beat", workers.beat_age())]
    yield _family(Gauge, "heartbeat_age_seconds", "Since it last ran", "name", ages)


def _bots() -> Iterator[Metric]:
    now, bots = clock.now(), Bot.objects.select_related("pace")
    paces = {bot.username: getattr(bot, "pace", None) or Pace(bot=bot) for bot in bots}
    outcomes = [
        (name, outcome, count)
        for name, pace in paces.items()
        for outcome, count in (dict.fromkeys(_ALWAYS_SHOWN, 0) | pace.outcomes).items()
    ]
    text = "Requests of runs by outcome; a 429 is throttled"
    yield _family(Counter, "requests", text, "bot outcome", outcomes)
    gauges = {
        ("allowed_rate", "Messages per second, after 429s"): lambda p: pacing.allowed_rate(
            p, True, now
        ),
        ("hold_seconds", "What is left of its hold"): lambda p: max(
            0, ((p.hold_until or now) - now).total_seconds()
        ),
        ("token_revoked", "Whether Telegram refuses its token"): lambda p: p.bot.token_revoked,
        ("webhook_failing", "Whether its updates do not arrive"): lambda p: bool(
            p.bot.webhook_problem
        ),
    }
    for (name, text), read in gauges.items():
        yield _family(Gauge, f"bot_{name}", text, "bot", ((n, read(p)) for n, p in paces.items()))


def _work() -> Iterator[Metric]:
    now = clock.now()
    yield _family(
        Gauge, "disk_free_bytes", "Where Telecast writes", "folder", disk.free_bytes().items()
    )
    replies = reply_queue.due(now).values_list("bot__username").annotate(Count("pk")).order_by()
    yield _family(Gauge, "waiting_replies", "Replies that wait for their turn", "bot", replies)
    open_runs = Run.objects.broadcasts().filter(ended_at=None).values_list("state", "pause_reason")
    counted = open_runs.annotate(Count("pk")).order_by()
    yield _family(Gauge, "open_runs", "Runs that have not ended", "state reason", counted)
    oldest = dict(
        senders.runs_due(now).order_by("-next_due").values_list("bot__username", "next_due")
    )
    ages = [(name, (now - due).total_seconds()) for name, due in oldest.items()]
    yield _family(Gauge, "oldest_due_delivery_seconds", "How long it has waited", "bot", ages)


def _per_person() -> Iterator[Metric]:
    rolling = Run.objects.rolling().values_list("bot__username", "mode").order_by()
    taken, sent = rolling.annotate(Sum("recipients")), rolling.annotate(Sum("sent"))
    yield _family(Counter, "direct_messages", "Direct messages taken", "bot mode", taken)
    yield _family(Counter, "direct_messages_sent", "Of those, the sent", "bot mode", sent)
    stopped = Q(state=Run.State.PAUSED) | Q(campaign__direct_paused=True)
    held = Run.objects.rolling().filter(stopped, ended_at=None).values_list("bot__username")
    campaigns = held.annotate(Count("campaign", distinct=True)).order_by()
    text = "Campaigns whose direct messages are paused"
    yield _family(Gauge, "direct_paused_campaigns", text, "bot", campaigns)
    recent = Event.objects.filter(at__gt=clock.now() - timedelta(hours=1))
    events = recent.values_list("bot__username").annotate(Count("pk")).order_by()
    yield _family(Gauge, "events_last_hour", "Events that programs recorded", "bot", events)
    credited = GoalCredit.objects.values_list("run__bot__username").annotate(Count("pk")).order_by()
    yield _family(Counter, "goal_events", "Events that were credited to a message", "bot", credited)


def _backups() -> Iterator[Metric]:
    last = backup_folder.last_good()
    figures = {
        ("age_seconds", "Of the last good one"): last.age_seconds if last else float("inf"),
        ("same_disk", "Whether it shares the data's disk"): bool(last and last.is_on_same_disk),
        ("nightly", "Whether one is made each night"): bool(settings.TELECAST_BACKUPS_KEPT),
        ("failing", "Whether the last nightly one failed"): bool(backup_folder.failure()),
    }
    for (name, text), figure in figures.items():
        yield _family(Gauge, f"backup_{name}", text, "", [(figure,)])


def _logins() -> Iterator[Metric]:
    staff = User.objects.filter(is_active=True, is_staff=True)
    without = staff.exclude(pk__in=second_factors.in_use().values("user")).count()
    yield _family(Gauge, "staff_without_second_factor", "Active accounts", "", [(without,)])
    passwords = lockouts.recent_passwords().aggregate(n=Sum("failures_since_start", default=0))
    tries = [("password", passwords["n"]), ("code", lockouts.recent_codes().count())]
    yield _family(Gauge, "wrong_logins", "Tries that count towards a lockout", "kind", tries)


def _admission() -> Iterator[Metric]:
    barred = Subscriber.objects.filter(IS_BARRED).values_list("bot__username").order_by()
    waiting = barred.filter(admission=Admission.WAITING).annotate(Count("pk"))
    yield _family(Gauge, "waiting_to_join", "Chats that wait for staff's decision", "bot", waiting)
    banned = barred.filter(admission=Admission.BANNED).annotate(Count("pk"))
    yield _family(Gauge, "banned", "Banned chats that are not erased", "bot", banned)
