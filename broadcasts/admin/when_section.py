"""The "When" of a campaign's page: now, its schedule, or its planned time."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property

from django import forms
from django.http import HttpRequest, QueryDict
from django.utils import timezone

from broadcasts.admin.forms.timing import Query, TimingForm, values_in
from broadcasts.admin.frame.pages import actor_of
from broadcasts.campaigns import plans
from broadcasts.composing import digests
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import outlook
from subscribers import clock

_USUAL_TIME = time(9)


def schedules_of(campaign: Campaign) -> list[outlook.Outlook]:
    """The schedules that have not ended. The oldest is the one that the campaign's page edits."""
    found = outlook.in_use(campaign, clock.now()) if campaign.pk else []
    return sorted(found, key=lambda each: each.schedule.pk)


class When:
    """Starts from what is stored, and then takes what was posted or what the address says."""

    def __init__(self, request: HttpRequest, campaign: Campaign) -> None:
        self._campaign, self._actor = campaign, actor_of(request)
        found = schedules_of(campaign)
        self.main, self.further = next(iter(found), None), found[1:]
        self.schedule = self.main.schedule if self.main else None
        verb = "change" if self.schedule else "add"
        self.may_schedule = self._actor.may(f"broadcasts.{verb}_schedule")
        self.is_editable = self.may_schedule or not self.schedule
        self.form = self._stored_form()
        self.is_later = self._has_time = bool(self.schedule or campaign.planned_at)
        # By this, a page that was opened earlier leaves alone a time that has been moved since.
        self.seen = request.POST.get("when_seen") or self._fingerprint()
        typed = request.POST or values_in(request)
        self.is_given = "when" in typed and self.is_editable
        if self.is_given:
            self._take(typed)
        elif not self.schedule and (asked := _time_in(request.GET.get("at", ""))):
            self.is_later = True
            self.form.start_at(asked)

    @property
    def is_changed(self) -> bool:
        return self.is_given and self._fingerprint() != self.seen

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the page shows another time than the one at which the campaign will go."""
        return bool(self.schedule and not self.schedule.paused and self.is_changed)

    def sent_meanwhile(self) -> Run | None:
        """The run of a single post that went out while its page stood open."""
        is_untouched = self.is_given and self.is_later and not self.is_changed
        if self._has_time or not is_untouched or self.form.values().get("kind") != ["once"]:
            return None
        runs = self._campaign.runs
        return runs.filter(parent=None).exclude(pk__in=runs.rolling()).order_by("pk").last()

    @cached_property
    def moment(self) -> datetime | None:
        return self.form.moment() if self.is_later else None

    @property
    def rule_fields(self) -> list[forms.BoundField]:
        return [field for field in self._fields if "data-kinds" in field.field.widget.attrs]

    @property
    def other_fields(self) -> list[forms.BoundField]:
        shown = {"campaign", "kind", *(field.name for field in self.rule_fields)}
        every = (field for _heading, fields in self.form.sections() for field in fields)
        return [field for field in every if field.name not in shown]

    @property
    def _fields(self) -> list[forms.BoundField]:
        return self.form.sections()[0][1]

    def store_plan(self) -> None:
        """Until a sender confirms a single time, the draft keeps it as its planned time."""
        if self.is_changed and not self.schedule and self.moment != self._campaign.planned_at:
            plans.set_time(self._campaign, self.moment, self._actor)

    def unsaved(self) -> Query:
        """What was chosen and is stored nowhere, for the address of the page that follows."""
        is_planned = self.moment and self.moment == self._campaign.planned_at
        if not self.is_changed or (not self.schedule and (is_planned or not self.is_later)):
            return {}
        return {"when": ["later"], **self.form.query()} if self.is_later else {"when": ["now"]}

    def confirmation(self) -> str:
        if self.is_later and self.is_given:
            form = self._stored_form() if self._has_time and not self.is_changed else self.form
            return address(self._campaign, "schedule", **form.query())
        is_moved = self.is_given and self.main and self.main.rule and self.main.rule.at
        if is_moved and self.schedule and self._actor.may("broadcasts.delete_schedule"):
            return address(Campaign, "send", ids=self._campaign.pk, instead=self.schedule.pk)
        return address(Campaign, "send", ids=self._campaign.pk)

    def _stored_form(self) -> TimingForm:
        campaign = self._campaign
        form = TimingForm(instance=self.schedule or Schedule(campaign=campaign), actor=self._actor)
        if campaign.planned_at and not self.schedule:
            form.start_at(campaign.planned_at)
        return form

    def _take(self, typed: QueryDict) -> None:
        self.is_later = typed["when"] == "later"
        if self.is_later:
            self.form.start_from(typed)

    def _fingerprint(self) -> str:
        return digests.digest(self.is_later and self.form.values())


def _time_in(text: str) -> datetime | None:
    """A day alone means its morning, or the next full hour once that has passed."""
    with suppress(ValueError, OverflowError):
        morning = timezone.make_aware(datetime.combine(date.fromisoformat(text), _USUAL_TIME))
        now = timezone.localtime(clock.now())
        next_hour = now.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
        return timezone.localtime(
            max(morning, next_hour) if morning.date() == now.date() else morning
        )
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return timezone.localtime(moment if moment.tzinfo else timezone.make_aware(moment))
    return None
