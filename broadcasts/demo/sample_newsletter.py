"""A newsletter with past issues, one that is ready, a draft after it and then empty slots."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.utils import formats

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.demo import sample_history
from broadcasts.features.newsletters import slots
from broadcasts.models import Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot

_HEADING = "<b>The Monday letter</b> ✉️\n\n"
_PAST = (
    "Five short books for long evenings.",
    "A translator tells us which word took her a week.",
    "What our youngest readers borrowed most.",
    "The crime novels that kept us up.",
    "Letters, diaries and other people’s secrets.",
)
_TEXTS = (
    "We have been reading sea stories, and three are in the window.",
    "Notes on cookery books",
)


def add(bot: Bot, shop: str, now: datetime) -> Schedule:
    """Its past issues are still to be given their runs, in order among the other posts."""
    letter = bot.campaigns.create_with_text(_HEADING + "…", name="The Monday letter")
    schedule = Schedule(campaign=letter, needs_new_text=True)
    rule = Rule(ZoneInfo(bot.time_zone), cron="0 8 * * 1")
    schedules.save(schedule, rule, OPERATOR)
    since = now - timedelta(weeks=len(_PAST)) - sample_history.REACTING
    for due, text in zip(rule.next_times(since, len(_PAST)), _PAST, strict=True):
        name = f"{letter.name}, {formats.date_format(due)}"
        sent = bot.campaigns.create_with_text(_HEADING + text, name=name, track_clicks=True)
        sent.first_part.buttons.create(label="Read the letter", value=f"{shop}/letters")
        schedule.issues.create(campaign=sent, due_at=due)
    dues = rule.next_times(now, 2)
    written = [slots.write(schedule, due, OPERATOR)[0].campaign for due in dues]
    for issue, text in zip(written, _TEXTS, strict=True):
        issue.parts.update(text=_HEADING + text)
    campaigns.publish(versions.draft(written[0]), OPERATOR)
    return schedule
