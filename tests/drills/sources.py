"""Runs that a feed or a hook starts, while workers and web servers are killed."""

import json
import random
import re
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from ipaddress import ip_network
from threading import Barrier
from zoneinfo import ZoneInfo

import httpx
from django.conf import settings

from broadcasts.features.feeds import actions
from broadcasts.features.hooks import hooks
from broadcasts.models import Delivery, FeedItem, Hook, Run, Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock
from subscribers.models import Route
from tests.drills.judge import at_most
from tests.harness.data import make_bot, make_campaign, make_staff
from tests.harness.direct import published
from tests.harness.feeds import DIGEST, post, site
from tests.harness.hooks import alert_text
from tests.harness.processes import Process, free_port, is_listening, program, wait_for
from tests.harness.table import Finding

PEOPLE = 40


def _all_ended():
    wait_for(lambda: not Run.objects.filter(ended_at=None).exists(), 300)


def _once_each(bot, wanted, numbers_of):
    """Each number went in one run, and reached each person once unless the ledger says unknown."""
    copies = Counter(
        (message["chat_id"], int(number))
        for message in bot.telegram.received()
        for number in re.findall(r"\d+", message["text"])
    )
    states = defaultdict(list)
    for delivery in Delivery.objects.select_related("run"):
        for number in numbers_of(delivery.run.data):
            states[delivery.chat_id, number].append(delivery.state)
    pairs = [(chat_id, number) for chat_id in range(1, PEOPLE + 1) for number in wanted]
    twice = copies.total() - len(copies)
    lost = sum(
        states[pair] != ["unknown"] and not (states[pair] == ["sent"] and copies[pair])
        for pair in pairs
    )
    unwanted = len(copies.keys() - set(pairs))
    return Finding(
        f"{len(wanted)} items in {Run.objects.count()} runs: {twice} duplicates, {lost} lost, "
        f"{unwanted} unwanted",
        (twice, lost, unwanted) == (0, 0, 0),
    )


def feed_kills(install, times=8):
    """Every second kill comes while the feed is being fetched, and the others in mid-run."""
    settings.TELECAST_ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    start_worker = partial(install.worker, TELECAST_ALLOWED_NETWORKS="127.0.0.1")
    seeded, worker, bot = random.Random(5), start_worker(), make_bot(PEOPLE, limit=30, rate=30)
    install.beat()
    with site() as blog:
        blog.posts = [post(n) for n in range(20)]
        schedule = Schedule(campaign=make_campaign(bot, DIGEST))
        rule = Rule(ZoneInfo("UTC"), every=timedelta(hours=1), start=datetime.now(UTC))
        schedules.save(schedule, rule, OPERATOR, actions.choose(blog.url))
        interval = schedule.periodic_task.interval
        interval.every, interval.period = 3, "seconds"
        interval.save()
        for number in range(times):
            if number % 2:
                blog.answering.clear()
            asked, sent = len(blog.answers), bot.telegram.count()
            # Three new posts, and the old ones shuffled and given new ids.
            blog.posts = [each | {"guid": f"{number}-{each['link']}"} for each in blog.posts]
            seeded.shuffle(blog.posts)
            blog.posts += [post(len(blog.posts) + n) for n in range(3)]
            if number % 2:
                wait_for(lambda asked=asked: len(blog.answers) > asked, 120)
            else:
                bot.telegram.wait_for(sent + seeded.randrange(5, 30), 120)
            worker.kill()
            blog.answering.set()
            worker = start_worker()
        wait_for(lambda: FeedItem.objects.filter(state="sent").count() >= 3 * times, 120)
        _all_ended()

    def numbers_of(data):
        return [int(item["title"].split()[1]) for item in data["items"]]

    yield _once_each(bot, range(20, 20 + 3 * times), numbers_of)
    yield at_most("unknown", Delivery.objects.filter(state="unknown").count(), 10 * times)


def _hook_of(install, campaign):
    secret = hooks.new_secret(campaign, Actor(Route.ADMIN, make_staff("Sender")))
    return f"{install.url}/hooks/{secret}"


def hook_kills(install, times=6):
    """Two callers post each body together, half of them with a key, until each is answered."""
    seeded, worker, web = random.Random(7), install.worker(), install.web()
    install.beat()
    bot = make_bot(PEOPLE, limit=30, rate=30)
    url, numbers = _hook_of(install, published(bot, "Alert {{ data.n }}")), range(24)

    def has_reply(number):
        key = {"Idempotency-Key": str(number)} if number % 2 else {}
        with suppress(httpx.TransportError):
            return httpx.post(url, json={"n": number}, headers=key, trust_env=False).is_success

    # Without a key, only the body just before is a repeat, so neither may get ahead.
    together = Barrier(2, timeout=150)

    def call_each():
        for number in numbers:
            time.sleep(1)
            together.wait()
            wait_for(partial(has_reply, number), 120, every=0.5)

    with ThreadPoolExecutor() as threads:
        callers = [threads.submit(call_each) for _ in range(2)]
        for _kill in range(times):
            time.sleep(seeded.uniform(2, 5))
            web.kill()
            worker.kill()
            worker, web = install.worker(), install.web()
        for caller in callers:
            caller.result()
    _all_ended()
    yield _once_each(bot, numbers, lambda data: [data["n"]])
    yield at_most("unknown", Delivery.objects.filter(state="unknown").count(), 10 * times)


def alertmanager(install):
    """A real one. It finds the web server down, then the hook busy, and then brings a storm."""
    install.worker()
    bot, port = make_bot(3), free_port()
    receiver = {
        "name": "team",
        "webhook_configs": [{"url": _hook_of(install, published(bot, alert_text()))}],
    }
    route = {"receiver": "team", "group_by": ["alertname"], "group_wait": "2s"}
    config = install.home / "alertmanager.yml"
    config.write_text(
        json.dumps({"route": route | {"group_interval": "10s"}, "receivers": [receiver]})
    )
    command = [
        program("prometheus-alertmanager", "prometheus-alertmanager"),
        f"--config.file={config}",
        f"--storage.path={install.home / 'alertmanager'}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    manager = Process(command, install.home / "alertmanager.log")

    def report(name, count, **fields):
        alerts = [
            {
                "labels": {"alertname": name, "instance": f"db{n}"},
                "annotations": {
                    "summary": f"The disk of <db{n}> is full & growing",
                    "description": "Free some room. " * 30,
                },
                "generatorURL": "http://prometheus:9090/graph",
                **fields,
            }
            for n in range(count)
        ]
        address = f"http://127.0.0.1:{port}/api/v2/alerts"
        httpx.post(address, json=alerts, trust_env=False).raise_for_status()

    def next_text(seen):
        return wait_for(lambda: bot.telegram.chat(1)[seen:], 120)[0]["text"]

    try:
        wait_for(partial(is_listening, port))
        report("DiskFull", 1)
        wait_for(lambda: "Notify attempt failed" in manager.log.read_text(), 60)
        install.web()
        text = next_text(0)
        yield Finding(repr(text), text == "DiskFull\nFiring: The disk of <db0> is full & growing")
        Hook.objects.update(
            calls=hooks.CALLS_PER_MINUTE, called_at=clock.now() + timedelta(hours=1)
        )
        report("DiskFull", 1, endsAt=datetime.now(UTC).isoformat())
        wait_for(lambda: re.search("will retry later.*503", manager.log.read_text()), 60)
        Hook.objects.update(calls=0)
        text = next_text(1)
        yield Finding(repr(text), text.startswith("DiskFull\nResolved: "))
        report("Flood", 5000)
        _title, *shown, last = next_text(2).splitlines()
        is_counted = last == f"… and {5000 - len(shown)} more"
        yield Finding(f"of 5,000 alerts it lists {len(shown)}, and says “{last}”", is_counted)
        _all_ended()
        copies = dict(bot.telegram.copies())
        yield Finding(f"messages by chat: {copies}", copies == {1: 3, 2: 3, 3: 3})
    finally:
        manager.kill()
