"""The demo's automations. The welcome series has short waits, so that a newcomer sees it all."""

from datetime import datetime

from broadcasts.campaigns import events
from broadcasts.features.automations import actions, triggers
from broadcasts.models import Automation, Step
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot, Status

_NAME = '{{ first_name | default: "reader" }}'
_Part = str | int | tuple[str, Step]  # a message, a wait in seconds, or a question
_WELCOME: list[_Part] = [
    f"Hello {_NAME}, welcome to the sample bookshop! Two more messages follow within a minute.",
    15,
    "Write <b>hours</b> at any time, and we tell you when we are open.",
    30,
    "Under /settings you can choose your topics, and /stop ends it all. Happy reading! 📚",
]
_HOURS = "We are open from 9:00 to 19:00, Monday to Saturday."
_BASKET = "<b>{{ data.book }}</b> is still in your basket. We keep it for you until tomorrow."
_NOTED = "{% if birthday %}Thank you. We have noted it.{% else %}Another time, then.{% endif %}"
_BIRTHDAY = f"Happy birthday, {_NAME}! 🎂 A coffee is waiting for you at the till."


def add(bot: Bot, now: datetime) -> None:
    kinds = Automation.Kind
    _add(Automation(bot=bot, name="Welcome series"), _WELCOME)
    hours = Automation(bot=bot, name="Opening hours", kind=kinds.KEYWORD, repeats=True)
    hours.keywords, hours.menu = ["/hours", "open"], "Our opening hours"
    _add(hours, [_HOURS])
    asking = Automation(bot=bot, name="Ask for a birthday", kind=kinds.KEYWORD)
    asking.keywords, asking.menu, asking.repeats = ["/birthday"], "Tell us your birthday", True
    question = Step(kind=Step.Kind.ASK, expect=Step.Expect.DATE, store="birthday", seconds=3600)
    _add(asking, [("When is your birthday?", question), _NOTED])
    birthday = Automation(bot=bot, name="Birthday", kind=kinds.DATE, repeats=True)
    birthday.attribute, birthday.yearly = "birthday", True
    _add(birthday, [_BIRTHDAY])
    basket = Automation(bot=bot, name="Forgotten basket", kind=kinds.EVENT, event="basket")
    basket.ending_event = basket.goal_event = "purchase"
    basket.control = 10
    _add(basket, [3600, _BASKET])

    newest = list(bot.subscribers.filter(Status.ACTIVE.condition).order_by("-joined_at")[:9])
    for person in newest[:5]:
        triggers.pressed_start(person, now, has_joined=True)
    for person in newest[5:]:
        events.record(person, "basket", f"basket-{person.pk}", OPERATOR, {"book": "Sample Poems"})


def _add(automation: Automation, parts: list[_Part]) -> None:
    actions.save(automation, OPERATOR)
    steps = [_step(automation, part) for part in parts]
    with actions.editing(automation, OPERATOR) as stored:
        actions.set_steps(stored, steps, OPERATOR)
    actions.switch_on(automation, OPERATOR)


def _step(automation: Automation, part: _Part) -> Step:
    if isinstance(part, int):
        return Step(kind=Step.Kind.WAIT, seconds=part)
    text, step = (part, None) if isinstance(part, str) else part
    return actions.write_message(automation, OPERATOR, text, step)
