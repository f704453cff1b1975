import time
from contextlib import suppress
from statistics import median

import psutil

from tests.harness.data import make_bot
from tests.harness.table import Finding

LATENCY = 0.05
TEXT = 'Hello <b>{{ first_name | default: "friend" }}</b>, this is the news of the week.'


def bench_bot(people, rate=30, limit=30):
    return make_bot(people, limit=limit, latency=LATENCY, rate=rate, paid=limit > 0 and rate > 30)


def figure(label, values, unit, least=None, most=None):
    """The median and the spread. Every value must meet the target."""
    low, middle, high = (
        f"{f(values):,.{0 if max(values) >= 300 else 2}f}" for f in (min, median, max)
    )
    text = f"{label}: {middle} {unit} ({low} to {high})"
    if least is not None:
        return Finding(f"{text}, target at least {least:g}", min(values) >= least)
    if most is not None:
        return Finding(f"{text}, target at most {most:g}", max(values) <= most)
    return Finding(text)


def rate_at(telegram, people):
    """Messages a second from the first to the last, as the simulator saw them."""
    while telegram.count() < people:
        time.sleep(1)
    received = telegram.received()
    assert len(received) == len({message["chat_id"] for message in received}) == people
    telegram.configure(received=[])
    return (people - 1) / (received[-1]["at"] - received[0]["at"])


def rate_during(telegram, seconds):
    before, began = telegram.count(), time.monotonic()
    time.sleep(seconds)
    return (telegram.count() - before) / (time.monotonic() - began)


def seconds_for(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def each_of(processes, read):
    values = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            values.append(read(process))
    return values


def cpu_seconds(processes):
    return sum(each_of(processes, lambda process: sum(process.cpu_times()[:4])))


def largest_megabytes(processes):
    return max(each_of(processes, lambda process: process.memory_info().rss / 1e6), default=0)


def total_megabytes(processes):
    """Their PSS, in which what they share counts once."""
    return sum(each_of(processes, lambda process: process.memory_full_info().pss / 1e6))
