"""Makes automations, and lets time pass for those who are in them."""

from datetime import timedelta
from typing import NamedTuple
from unittest.mock import patch

from django.db.models import F

from broadcasts.features.automations import actions, scheduler
from broadcasts.models import Automation, Enrolment, Step
from broadcasts.reporting import direct_outcomes
from broadcasts.team.actors import OPERATOR
from subscribers import clock, tagging, tags
from tests.harness.direct import send_all

DAY = 86400


class Question(NamedTuple):
    text: str
    expect: str = "text"
    store: str = "detail"
    seconds: int = DAY


def step(owner, given):
    """Seconds to wait, `+tag`, `-tag`, a text to send, a `Question`, or a step itself."""
    if isinstance(given, Step):
        return given
    if isinstance(given, Question):
        asking = Step(kind="ask", expect=given.expect, store=given.store, seconds=given.seconds)
        return actions.write_message(owner, OPERATOR, given.text, asking)
    if isinstance(given, int):
        return Step(kind="wait", seconds=given)
    if given[0] in "+-":
        tag = tags.ensure(owner.bot, [given[1:]])[given[1:]]
        return Step(kind="add_tag" if given[0] == "+" else "remove_tag", tag=tag)
    return actions.write_message(owner, OPERATOR, given)


def set_steps(owner, *steps):
    with actions.editing(owner, OPERATOR) as stored:
        actions.set_steps(stored, [step(stored, given) for given in steps], OPERATOR)
    return owner.live_steps


def automation(bot, *steps, active=True, **settings):
    made = Automation(bot=bot, **{"name": "Series", **settings})
    actions.save(made, OPERATOR)
    set_steps(made, *steps)
    if active:
        actions.switch_on(made, OPERATOR)
    made.refresh_from_db()
    return made


def work_through(automation_id):
    """A busy machine would otherwise end the slice early."""
    with patch.object(scheduler, "_SLICE_SECONDS", 60):
        scheduler.work_on(automation_id)


def go_on(hand):
    """All that is due, in this process, until nothing more happens."""
    before = None
    while (state := list(Enrolment.objects.order_by("pk").values())) != before:
        before = state
        scheduler.wake_due(clock.now())
        for pk in Automation.objects.values_list("pk", flat=True):
            work_through(pk)
        send_all(hand)
        direct_outcomes.report_due(clock.now())


def age(**span):
    """As if everyone had entered that much earlier."""
    names = ("since", "due_at", "started_at", "asked_at")
    earlier = {name: F(name) - timedelta(**span) for name in names}
    Enrolment.objects.update(**earlier)


def texts(bot, chat_id):
    return [sent["text"] for sent in bot.telegram.chat(chat_id)]


def person(bot, chat_id):
    return bot.subscribers.get(chat_id=chat_id)


def endings():
    return list(Enrolment.objects.order_by("pk").values_list("ending", flat=True))


def give(bot, tag, *chat_ids):
    tagging.change(add=[(person(bot, chat_id).pk, tag.pk) for chat_id in chat_ids])
