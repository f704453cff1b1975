"""Calls of the API and clicks on links, as fast as `up` answers them, beside a run."""

import threading
from itertools import count

import psutil
from django.db.models import Sum

from benchmarks.callers import call, request
from benchmarks.measuring import TEXT, bench_bot, cpu_seconds, each_of, figure
from broadcasts.composing import links
from broadcasts.models import ApiKey, Click, GoalCredit
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import batches
from subscribers.models import Event, Subscriber
from tests.harness.data import send
from tests.harness.direct import published

PEOPLE = 20_000
_numbers = count(1)


class _Scene:
    """A run with a goal is being sent, and a shop has a key."""

    def __init__(self, install):
        self.port, self.up = install.web_port, install.up()
        self.bot = bench_bot(PEOPLE)
        self.run = send(self.bot, TEXT, goal_event="purchase")
        key, self._secret = api_keys.create("Shop", [self.bot], list(api_keys.SCOPES), OPERATOR)
        ApiKey.objects.filter(pk=key.pk).update(requests_per_minute=1_000_000)
        self.bot.telegram.wait_for(30)

    def api(self, method, path, body, key=None):
        headers = {"Authorization": f"Bearer {self._secret}"}
        if key:
            headers["Idempotency-Key"] = key
        return request(method, f"/api/v1/{path}", body, headers)

    def measure(self, next_request, callers, seconds, repeats):
        """The loads, the web server's milliseconds of CPU for a call, and the run's rates."""
        batches.analyze(Subscriber, "bot_id")  # as an import does
        call(self.port, next_request, callers, 0.5)  # each thread connects and writes its SQL once
        web = [each for each in self.up.family() if self._listens(each)]
        loads, costs, rates = [], [], []
        for _ in range(repeats):
            used, sent = cpu_seconds(web), self.bot.telegram.count()
            loads.append(load := call(self.port, next_request, callers, seconds))
            costs.append(1000 * (cpu_seconds(web) - used) / len(load.waits))
            rates.append((self.bot.telegram.count() - sent) / load.seconds)
        return loads, costs, rates

    def _listens(self, process):
        sockets = sum(each_of([process], psutil.Process.net_connections), [])
        return any(each.status == "LISTEN" and each.laddr.port == self.port for each in sockets)


def _other_than(statuses, loads):
    return [sum(n for s, n in load.statuses.items() if s not in statuses) for load in loads]


def _purchase(number):
    chat_id = 1 + number % PEOPLE
    return {"chat_id": chat_id, "name": "purchase", "value": 24.9, "data": {"order": number}}


def singles(install, repeats, seconds=5):
    scene = _Scene(install)
    of_bot = f"bots/{scene.bot.username}"
    # On a bot of its own, since these would take half of the run's rate for minutes.
    receipt = published(bench_bot(PEOPLE), "Order {{ data.order }}", service=True)
    ApiKey.objects.get().bots.add(receipt.bot)

    def event():
        number = next(_numbers)
        return scene.api("POST", f"{of_bot}/events", _purchase(number), f"event-{number}")

    def upsert():
        """Every other one is new."""
        number = next(_numbers)
        chat_id = 1 + number % PEOPLE if number % 2 else PEOPLE + number
        body = {"first_name": "Sample", "tags": ["shop"], "attributes": {"orders": number}}
        return scene.api("PUT", f"{of_bot}/subscribers/{chat_id}", body)

    def message():
        number = next(_numbers)
        body = {"chat_id": 1 + number % PEOPLE, "data": {"order": number}}
        return scene.api("POST", f"campaigns/{receipt.pk}/messages", body, f"order-{number}")

    for label, kind in {"events": event, "upserts": upsert, "messages": message}.items():
        loads, costs, rates = scene.measure(kind, 8, seconds, repeats)
        yield figure(f"{label} from eight callers", [x.rate for x in loads], "/s", least=300)
        yield figure("  P99", [load.p99_ms for load in loads], "ms", most=250)
        yield figure("  the web server's CPU for each", costs, "ms")
        yield figure("  refused", _other_than({200, 201}, loads), "calls", most=0)
        yield figure("  the run meanwhile", rates, "/s", least=27)


def event_batches(install, repeats, seconds=5, size=1000):
    scene, made = _Scene(install), count()

    def batch():
        next(made)
        numbers = [next(_numbers) for _ in range(size)]
        events = [{"key": f"event-{number}", **_purchase(number)} for number in numbers]
        return scene.api("POST", f"bots/{scene.bot.username}/events/batch", {"events": events})

    loads, costs, rates = scene.measure(batch, 2, seconds, repeats)
    stored = [size * load.statuses[200] / load.seconds for load in loads]
    yield figure(f"events in batches of {size:,}, from two callers", stored, "/s", least=5000)
    yield figure("  the web server's CPU for a batch", costs, "ms")
    yield figure("  not stored", [size * next(made) - Event.objects.count()], "events", most=0)
    yield figure("  credited to the run", [GoalCredit.objects.count()], "events", least=1)
    yield figure("  the run meanwhile", rates, "/s", least=27)


def clicks(install, repeats, seconds=5):
    scene = _Scene(install)
    people = list(scene.bot.subscribers.values_list("pk", flat=True))

    def clicks_on(address):
        link = scene.run.links.create(address=address)
        ready = [request("GET", f"/go/{links.sign('click', link.pk, pk)}/") for pk in people]
        return lambda: ready[next(_numbers) % PEOPLE]

    loads, costs, rates = scene.measure(clicks_on("https://example.org/"), 64, seconds, repeats)
    yield figure("redirects for 64 callers", [load.rate for load in loads], "/s", least=600)
    yield figure("  P99", [load.p99_ms for load in loads], "ms", most=250)
    yield figure("  the web server's CPU for each", costs, "ms")
    yield figure("  not redirected", _other_than({302}, loads), "clicks", most=0)
    yield figure("  the run meanwhile", rates, "/s", least=27)

    last = clicks_on("https://example.org/last")
    (stopping := threading.Timer(1, scene.up.stop)).start()
    redirected = call(scene.port, last, 64, 60).statuses[302]
    stopping.join()
    theirs = Click.objects.filter(link__address__endswith="last")
    counted = theirs.aggregate(total=Sum("count", default=0))["total"]
    yield figure(f"of {redirected:,}, lost in a stop", [redirected - counted], "clicks", most=0)
