"""What the confirmation says about an A/B test."""

import json
from collections.abc import Iterator

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.translation import gettext as _

from broadcasts.composing import posts
from broadcasts.composing.message import Message
from broadcasts.features.experiments import significance
from broadcasts.models import AbTest, Campaign, Version

# A test is called too small if it would usually miss this difference.
_USUAL_RATE, _BETTER_RATE = 0.10, 0.15


def warnings(version: Version, tested: int) -> Iterator[str]:
    if not (test := version.rules.get("test")):
        return
    message = Message.of(version)
    yield from _about_twins(message)
    yield from _about_size(len(message.posts), tested)
    if test["share"] < 100:
        yield _about_winner(test)


def _about_twins(message: Message) -> Iterator[str]:
    first_with: dict[str, int] = {}
    for arm, post in enumerate(message.posts):
        seen = [[part.variants, part.upload_keys, part.poll] for part in post]
        # Its links name their own variant, which no reader notices.
        own = json.dumps(seen, sort_keys=True).replace(f"utm_content={posts.letter(arm)}", "")
        if (twin := first_with.setdefault(own, arm)) != arm:
            words = _("Variants %(one)s and %(other)s are identical. Change one, or remove it.")
            yield words % {"one": posts.letter(twin), "other": posts.letter(arm)}


def _about_size(arm_count: int, tested: int) -> Iterator[str]:
    each = tested // arm_count
    needed = significance.people_needed(arm_count, _USUAL_RATE, _BETTER_RATE)
    if each < needed:
        words = _(
            "The test is too small to tell much. Each variant goes to about %(each)s people, and "
            "it takes %(needed)s to tell a rate of 10 in 100 from one of 15 in 100."
        )
        yield words % {"each": intcomma(each), "needed": intcomma(needed)}


def _about_winner(test: AbTest) -> str:
    hours = f"{test['hours']:g}"
    if not test["by"]:
        words = _(
            "You pick the winner on the run's page. If nobody has picked %s h after the test "
            "has been sent, variant A goes to the rest."
        )
        return words % hours
    words = _(
        "The winner is chosen %(hours)s h after the test has been sent, and goes to the rest. "
        "%(measure)s will decide. If the difference could be chance, variant A wins."
    )
    return words % {"hours": hours, "measure": Campaign.Measure(test["by"]).label}
