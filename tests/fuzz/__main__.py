"""python -m tests.fuzz SECONDS [SEED]. A failure prints the seed that repeats it first."""

import faulthandler
import random
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import django

django.setup()

from broadcasts.composing import markup, personalisation  # noqa: E402
from broadcasts.composing.articles import layout, normal_form  # noqa: E402
from subscribers.errors import Refusal  # noqa: E402
from tests.fuzz import articles, properties, texts  # noqa: E402

MOST_SECONDS = 1


def the_largest_text_is_answered_in_time(dice):
    """Steps cannot be counted inside a regular expression, so this one is timed."""
    source, began = texts.repetitive(dice, markup.MOST_BYTES - 200), time.process_time()
    with suppress(Refusal):
        markup.plain_text(markup.normalise(source))
    assert time.process_time() - began < MOST_SECONDS, source[:200]
    source, began = articles.repetitive(dice, markup.MOST_BYTES - 200), time.process_time()
    with suppress(Refusal):
        layout.of(normal_form.normalise(source))
    assert time.process_time() - began < MOST_SECONDS, source[:200]
    source = texts.repetitive(dice, 20_000)
    began = time.process_time()
    with suppress(Refusal):
        personalisation.render(markup.normalise(source), texts.values(dice))
    assert time.process_time() - began < MOST_SECONDS, source[:200]


def main(seconds, first_seed=None):
    first_seed = random.randrange(10**9) if first_seed is None else first_seed
    print(f"Fuzzing for {seconds} s from seed {first_seed}", flush=True)
    end, tried = time.monotonic() + seconds, Counter()
    for seed in count(first_seed):
        for check in [*properties.ALL, the_largest_text_is_answered_in_time]:
            faulthandler.dump_traceback_later(60, exit=True)
            try:
                check(random.Random(seed))
            except BaseException:
                print(f"{check.__name__} failed with seed {seed}")
                raise
            tried[check.__name__] += 1
        if time.monotonic() > end:
            break
    for name, times in tried.items():
        print(f"{name}: {times:,} passed")


main(*map(int, sys.argv[1:]))
