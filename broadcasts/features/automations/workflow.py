"""Moves an enrolment along an automation's steps, in memory. The caller stores it."""

from datetime import datetime, timedelta
from itertools import dropwhile
from zoneinfo import ZoneInfo

from broadcasts.features.automations import step_kinds, waits
from broadcasts.models import Automation, Enrolment, Step

# If a wait until some hour is noticed later than this, it lasts until that hour comes again.
_LATEST = timedelta(hours=1)


class Workflow:
    """An automation's steps in order, with those that are removed."""

    def __init__(self, automation: Automation) -> None:
        self.automation = automation
        self.steps = {step.pk: step for step in automation.steps.all()}  # in order
        self.first = next((step for step in self.steps.values() if not step.is_passed_over), None)
        self.newest = max(self.steps, default=0)

    def zone(self, name: str) -> ZoneInfo:
        return ZoneInfo(name or self.automation.bot.time_zone)

    def remaining(self, enrolment: Enrolment) -> list[Step]:
        """The steps that were ahead, wherever they are now, and new ones after its own."""
        place, ahead = self.steps[enrolment.step_id].position, set(enrolment.ahead)
        return [
            step
            for step in self.steps.values()
            if step.pk in ahead or (step.pk > enrolment.newest_step and step.position > place)
        ]

    def advance(self, enrolment: Enrolment, now: datetime) -> None:
        # Those that are passed over now stay behind, even if they come back into use.
        remaining = list(dropwhile(lambda step: step.is_passed_over, self.remaining(enrolment)))
        enrolment.leave_question()
        enrolment.awaited = None
        if not remaining:
            end(enrolment, Enrolment.Ending.FINISHED, now)
            return
        enrolment.step_id, *enrolment.ahead = [step.pk for step in remaining]
        enrolment.newest_step = self.newest

    def settle(
        self, enrolment: Enrolment, zone: ZoneInfo, now: datetime, keeps_hours: bool = True
    ) -> None:
        """Takes an enrolment past removed steps and finished waits, and sets its due time."""
        while not enrolment.ending:
            step = self.steps[enrolment.step_id]
            if not (step.is_passed_over or step_kinds.of(step).delays or enrolment.asked_at):
                enrolment.due_at = enrolment.since
                return
            if not step.is_passed_over:
                enrolment.is_prompt = False
                if enrolment.asked_at:
                    over_at = step.closes_at(enrolment.asked_at)
                else:
                    over_at = waits.end(step, enrolment.since, zone)
                # After a date, what is late is skipped instead.
                if keeps_hours and self.automation.kind != Automation.Kind.DATE:
                    over_at = _not_badly_late(step, over_at, zone, now)
                if over_at > now:
                    enrolment.due_at = over_at
                    return
                enrolment.since = over_at
            self.advance(enrolment, now)


def end(enrolment: Enrolment, ending: Enrolment.Ending, now: datetime) -> None:
    enrolment.leave_question()
    enrolment.ending, enrolment.ended_at = ending.value, now
    enrolment.due_at = enrolment.awaited = enrolment.data = None


def _not_badly_late(step: Step, over_at: datetime, zone: ZoneInfo, now: datetime) -> datetime:
    if over_at >= now - _LATEST or (step.until_hour is None and not step.weekdays):
        return over_at
    if step.until_hour is None:
        hour = over_at.astimezone(zone).time()
        today = waits.at(now.astimezone(zone).date(), hour, zone)
        return waits.next_fitting(step, min(now, today), zone)
    return waits.next_fitting(step, now - _LATEST, zone)
