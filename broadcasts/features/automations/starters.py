"""Starting points: an automation's settings and steps, for staff to make their own."""

from dataclasses import dataclass, field

from django.utils.translation import gettext_lazy as _

from broadcasts.features.automations import actions
from broadcasts.models import Automation, Step
from broadcasts.team.actors import Actor
from subscribers.labels import Label

_DAY = 86400
_NAME = '{{ first_name | default: "%s" }}'


@dataclass(frozen=True)
class Starter:
    name: Label
    settings: dict[str, object] = field(default_factory=dict)
    steps: "tuple[Label | int, ...]" = ()  # a message's text, or the days to wait


ALL = {
    "welcome": Starter(
        _("Welcome series"),
        {"kind": Automation.Kind.JOINED},
        (
            _("Welcome, %(name)s! We are glad that you are here. Send /stop to leave at any time."),
            1,
            _("Here is what people ask us most often, %(name)s."),
            2,
            _("One more thing, %(name)s: under /settings you can choose what you get from us."),
        ),
    ),
    "keyword": Starter(
        _("Keyword reply"),
        {"kind": Automation.Kind.KEYWORD, "keywords": ["price"], "repeats": True},
        (_("Here is our price list, %(name)s."),),
    ),
    "birthday": Starter(
        _("Birthday greeting"),
        {"kind": Automation.Kind.DATE, "attribute": "birthday", "yearly": True},
        (_("Happy birthday, %(name)s! 🎂"),),
    ),
}


def add_steps(automation: Automation, starter: Starter, actor: Actor) -> None:
    steps = []
    for given in starter.steps:
        if isinstance(given, int):
            steps.append(Step(kind=Step.Kind.WAIT, seconds=given * _DAY, until_hour=10))
        else:
            text = str(given) % {"name": _NAME % _("friend")}
            steps.append(actions.write_message(automation, actor, text))
    with actions.editing(automation, actor) as stored:
        actions.set_steps(stored, steps, actor)
