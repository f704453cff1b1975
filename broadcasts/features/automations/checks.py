"""Refuses an automation that cannot work as it is set."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter

from broadcasts.composing import versions
from broadcasts.features.automations import keywords, step_kinds
from broadcasts.models import Automation, Step
from subscribers import event_names
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST_STEPS = 30
MOST_AUTOMATIONS = 200
_Kind = Automation.Kind


def clean(automation: Automation) -> None:
    """Checks the trigger and the ending, and clears the settings of other kinds of trigger."""
    bot, kind = automation.bot, automation.kind
    for other, names in Automation.TRIGGERS.items():
        for name in names if other != kind else []:
            setattr(automation, name, getattr(Automation(), name))
    if kind == _Kind.TAG and not automation.tag:
        raise Refusal(_("Choose the tag that starts it."))
    if kind == _Kind.KEYWORD:
        automation.keywords = keywords.clean(automation.keywords, bot.username)
    if menu := " ".join(automation.menu.split()):
        keywords.check_menu(automation)
    automation.menu = menu
    if kind == _Kind.EVENT:
        automation.event = event_names.tidy(automation.event)
    if automation.ending_event:
        automation.ending_event = event_names.tidy(automation.ending_event)
    else:
        automation.matched_field = ""
    ends_on_its_tag = automation.tag and automation.tag == automation.ending_tag
    if ends_on_its_tag or (automation.event and automation.event == automation.ending_event):
        raise Refusal(_("What starts it cannot also end it."))
    versions.check_control(automation.control, automation.goal_event)
    if not automation.pk and bot.automations.filter(deleted=False).count() >= MOST_AUTOMATIONS:
        raise Refusal(_("A bot can have %d automations.") % MOST_AUTOMATIONS)


def check_steps(steps: list[Step]) -> None:
    if len(steps) > MOST_STEPS:
        raise Refusal(_("An automation can have %d steps.") % MOST_STEPS)
    stored = [step.pk for step in steps if step.pk]
    if len(set(stored)) < len(stored):
        raise Refusal(_("A step cannot be in the list twice."))
    for step in steps:
        step_kinds.of(step).check(step)


@contextmanager
def naming_step(number: int) -> Iterator[None]:
    try:
        yield
    except Refusal as problem:
        words = _("Step %(number)d: %(problem)s")
        raise Refusal(words % {"number": number, "problem": problem}) from None


def refuse_loops(automation: Automation) -> None:
    """Only a tag can lead from one automation to another. The bot must be locked."""
    adding = Step.objects.filter(
        kind=Step.Kind.ADD_TAG,
        removed=False,
        automation__bot=automation.bot_id,
        automation__tag__isnull=False,
    )
    causes = defaultdict(set)
    for added, trigger in adding.values_list("tag__name", "automation__tag__name"):
        causes[added].add(trigger)
    try:
        TopologicalSorter(causes).prepare()
    except CycleError as error:
        words = _("Automations would start each other in a circle, by these tags: %s.")
        raise Refusal(words % " → ".join(error.args[1])) from None
