"""Whether a step's message can go out. The engine, the warnings and the pages all ask here."""

from collections.abc import Iterator

from django.db.models import QuerySet

from broadcasts.campaigns import direct_runs
from broadcasts.composing import data
from broadcasts.composing.message import Message
from broadcasts.features.automations import step_kinds
from broadcasts.models import Automation, Campaign, Step, Version
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def version_of(step: Step) -> Version:
    """Refuses if it cannot be sent now."""
    if not step.campaign or not step.campaign.published:
        raise Refusal(_("Its message is not in use yet."))
    step.campaign.bot = step.automation.bot
    version = direct_runs.check(step.campaign, step.campaign.published, clock.now())
    check_for_step(version, step)
    return version


def problem_of(step: Step) -> str:
    if not step_kinds.of(step).sends or step.is_passed_over:
        return ""
    try:
        version_of(step)
    except Refusal as problem:
        return str(problem)
    return ""


def live_sends() -> QuerySet[Step]:
    sending = [name for name, kind in step_kinds.ALL.items() if kind.sends]
    steps = Step.objects.filter(kind__in=sending, removed=False, automation__active=True)
    return steps.select_related("automation__bot", "campaign__published")


def stopped_by(changed: Bot) -> Iterator[tuple[Automation, str]]:
    """The automations that could send now, and could not once these settings are saved."""
    named = set()
    for step in live_sends().filter(automation__bot=changed):
        if step.automation_id not in named and not problem_of(step):
            step.automation.bot = changed
            if problem := problem_of(step):
                named.add(step.automation_id)
                yield step.automation, problem


def check_for_step(version: Version, step: Step) -> None:
    if version.rules.get("service"):
        raise Refusal(_("A service message cannot be a step of an automation."))
    step_kinds.of(step).check_version(step, version)
    if step.automation.kind != Automation.Kind.EVENT:  # only an event brings data
        data.require_for_broadcast(Message.of(version))


def check_for_its_steps(version: Version) -> None:
    for step in version.campaign.steps.filter(removed=False):
        check_for_step(version, step)


def is_in_a_step(campaign: Campaign) -> bool:
    return campaign.steps.filter(removed=False).exists()
