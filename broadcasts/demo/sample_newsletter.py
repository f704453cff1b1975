"""A newsletter whose next issue is ready, with a draft after it and then empty slots."""

from zoneinfo import ZoneInfo

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.features.newsletters import slots
from broadcasts.models import Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot

_HEADING = "<b>The Monday letter</b> ✉️\n\n"
_TEXTS = (
    "We have been reading sea stories, and three are in the window.",
    "Notes on cookery books",
)


def add(bot: Bot) -> None:
    letter = bot.campaigns.create_with_text(_HEADING + "…", name="Sample: the Monday letter")
    schedule = Schedule(campaign=letter, needs_new_text=True)
    rule = Rule(ZoneInfo(bot.time_zone), cron="0 8 * * 1")
    schedules.save(schedule, rule, OPERATOR)
    dues = rule.next_times(clock.now(), 2)
    written = [slots.write(schedule, due, OPERATOR)[0].campaign for due in dues]
    for issue, text in zip(written, _TEXTS, strict=True):
        issue.parts.update(text=_HEADING + text)
    campaigns.publish(versions.draft(written[0]), OPERATOR)
