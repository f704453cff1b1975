"""What the home page says about automations that do not move on."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from broadcasts.admin.frame.pages import Tool
from broadcasts.admin.home import MOST
from broadcasts.features.automations import scheduler, step_versions
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot

_VIEW = "broadcasts.view_automation"


def held_steps(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    for step in step_versions.live_sends().filter(automation__bot__in=bots, is_held=True)[:MOST]:
        if problem := step_versions.problem_of(step):
            names = {"name": step.automation, "number": step.position, "problem": problem}
            words = _("People are waiting at step %(number)d of “%(name)s”. %(problem)s") % names
            yield Tool(words, f"{address(step.automation)}#step-{step.pk}", _VIEW)


def waiting_for_updates(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    for automation in scheduler.overdue(now).filter(bot__in=bots).select_related("bot")[:MOST]:
        if scheduler.is_catching_up(automation.bot):
            words = _(
                "Steps wait until the bot has read its updates, so that a /stop is not missed."
            )
            yield Tool(f"{automation}: {words}", address(automation), _VIEW)
