"""One form for every kind of rule, and the way from a stored rule back to its fields."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.forms import (
    DateTimeInput,
    EditForm,
    TimeInput,
    ZoneField,
    as_validation_error,
)
from broadcasts.campaigns import send_checks
from broadcasts.composing import feed_data, versions
from broadcasts.composing.message import Message
from broadcasts.models import Campaign, Feed, Schedule
from broadcasts.scheduling import beat_rows, schedules, siblings
from broadcasts.scheduling.rules import LAST_DAY, Rule
from subscribers import clock
from subscribers.errors import Refusal

_KINDS = {
    "once": (_("Once"), ["at"]),
    "daily": (_("Every day"), ["time"]),
    "weekly": (_("On chosen weekdays"), ["weekdays", "time"]),
    "monthly": (_("Every month"), ["day", "time"]),
    "interval": (_("Every few hours or days"), ["every", "unit", "time", "first_day"]),
    "cron": (_("By a cron rule"), ["cron"]),
}
_OF_A_KIND = ["at", "weekdays", "day", "every", "unit", "time", "first_day", "cron"]
_BOUNDS = ["start", "end", "most_runs"]
_SIMPLE_CRON = re.compile(r"(\d+) (\d+) (?:\* \* \*|\* \* ([0-6](?:,[0-6])*)|(\d+|L) \* \*)")


class WallTimeField(forms.DateTimeField):
    """A time in the schedule's zone, which another field of the form names."""

    widget = DateTimeInput

    def prepare_value(self, value: Any) -> Any:
        return value

    def has_changed(self, initial: datetime | None, data: str | None) -> bool:
        """The box has no seconds, which a time from the API may have."""
        return super().has_changed(initial and initial.replace(second=0, microsecond=0), data)

    def to_python(self, value: Any) -> datetime | None:
        try:
            moment = datetime.fromisoformat(value) if value else None
        except ValueError:
            raise forms.ValidationError(self.error_messages["invalid"]) from None
        if moment and not 1970 < moment.year < 3000:
            raise forms.ValidationError(self.error_messages["invalid"])
        return moment


class ScheduleForm(EditForm):
    kind = forms.ChoiceField(
        label=_("When"), choices=[(kind, label) for kind, (label, _names) in _KINDS.items()]
    )
    at = WallTimeField(label=_("Date and time"), required=False)
    weekdays = forms.MultipleChoiceField(
        label=_("Weekdays"),
        required=False,
        choices=[(str((day + 1) % 7), name) for day, name in WEEKDAYS.items()],
        widget=forms.CheckboxSelectMultiple,
    )
    day = forms.ChoiceField(
        label=_("Day of the month"),
        required=False,
        choices=[*((str(day), str(day)) for day in range(1, 32)), (LAST_DAY, _("The last day"))],
    )
    time = forms.TimeField(label=_("Time"), required=False, widget=TimeInput)
    every = forms.IntegerField(label=_("Every"), required=False, min_value=1, max_value=9999)
    unit = forms.ChoiceField(
        label=_("Unit"), required=False, choices=[("days", _("days")), ("hours", _("hours"))]
    )
    first_day = forms.DateField(
        label=_("First day"),
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        validators=[MinValueValidator(date(1971, 1, 1)), MaxValueValidator(date(2999, 12, 31))],
        help_text=_("Leave it empty to begin as soon as possible."),
    )
    cron = forms.CharField(
        label=_("Cron rule"),
        required=False,
        max_length=300,
        help_text=_(
            "Minute, hour, day, month and weekday, such as 0 9 * * 1-5. With both a day and a "
            "weekday, it fires when either matches."
        ),
    )
    zone = ZoneField(label=_("Time zone"))
    start = WallTimeField(label=_("Start"), required=False)
    end = WallTimeField(label=_("End"), required=False)
    feed_address = forms.CharField(
        label=_("Address of an RSS, Atom or JSON feed"),
        required=False,
        max_length=Feed.ADDRESS_LENGTH,
        widget=forms.URLInput(attrs={"placeholder": "https://"}),
        help_text=_(
            "Each time, the schedule sends the items that are new, and nothing if there are none. "
            "What the feed lists today is not sent. Another address drops the items that wait."
        ),
    )

    layout = [
        ("", ["campaign", "kind", *_OF_A_KIND, "needs_new_text", "zone", "local_time"]),
        (_("Optional limits"), [*_BOUNDS, "lateness_minutes"]),
    ]

    class Meta:
        model = Schedule
        fields = ["campaign", "local_time", "lateness_minutes", "most_runs", "needs_new_text"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        schedule = self.instance
        theirs = Campaign.objects.filter(bot__in=self.actor.bots()).select_related("bot")
        offered = theirs.filter(pk=schedule.campaign_id) if schedule.pk else theirs
        self.offer("campaign", offered if schedule.pk else offered.filter(archived=False))
        campaign: Any = self.fields["campaign"]
        campaign.disabled = bool(schedule.pk)
        campaign.label_from_instance = lambda row: f"{row} ({row.bot})"
        zone = timezone.get_current_timezone_name()
        self.initial.update(kind="once", time=time(9), every=1, zone=zone)
        self.initial.update(_stored(schedule), feed_address=str(schedule.feed or ""))
        if schedule.campaign_id and schedule.campaign.bot.time_zone != self.initial["zone"]:
            words = _("The bot's time zone is %s.")
            self.fields["zone"].help_text = words % schedule.campaign.bot.time_zone
        if schedule.campaign_id and schedule.campaign.goes_to_list:
            # Only the widget's, so that a page opened before the upload gets the real refusal.
            self.fields["kind"].widget.choices = [("once", _KINDS["once"][0])]
        for name in [*_OF_A_KIND, *_BOUNDS, "needs_new_text"]:
            kinds = [kind for kind in _KINDS if name in _fields_of(kind)]
            self.fields[name].widget.attrs["data-kinds"] = " ".join(kinds)

    def clean(self) -> None:
        data = self.cleaned_data
        for name in _KINDS[data["kind"]][1] if "kind" in data else []:
            is_missing = data.get(name) in (None, "", []) and name != "first_day"
            if is_missing and name not in self.errors:
                self.add_error(name, self.fields[name].error_messages["required"])
        if self.errors:
            return
        if data["kind"] == "once":
            data["most_runs"] = self.instance.most_runs = None
            data["needs_new_text"] = False
        self.rule = _rule(data)
        campaign, now = data["campaign"], clock.now()
        trial = Schedule(pk=self.instance.pk, campaign=campaign, local_time=data["local_time"])
        trial.most_runs, trial.needs_new_text = data["most_runs"], data["needs_new_text"]
        with as_validation_error():
            schedules.check(trial, self.rule, now)
            if not self.instance.paused:
                siblings.refuse_clash(trial, self.rule, data["feed_address"], now)
            self.version = schedules.kept_version(trial, now) or versions.draft(campaign)
        if not send_checks.may_send_such(self.version, self.actor):
            raise forms.ValidationError(
                _("This campaign is urgent or paid, so scheduling it needs the right to send that.")
            )

    def changes_times(self) -> bool:
        """The fields of other kinds of rule are posted too, and say nothing."""
        shown = _fields_of(self["kind"].value())
        return bool(set(self.changed_data) & {"kind", "zone", "local_time", "feed_address", *shown})

    def shows_feed(self) -> bool:
        """Whether the feed's address is shown. It is folded away if the message reads none."""
        if self["feed_address"].value():
            return True
        with suppress(Refusal):
            if self.instance.campaign_id:
                return feed_data.is_read_by(Message.of(versions.draft(self.instance.campaign)))
        return False


def planning_zone(moment: datetime) -> ZoneInfo:
    """The planner's, but UTC for an hour that their clocks show twice, so that it is one time."""
    is_repeated = timezone.localtime(moment).fold
    return ZoneInfo("UTC" if is_repeated else timezone.get_current_timezone_name())


def _fields_of(kind: str) -> list[str]:
    """An interval's first day and time are its start."""
    bounds = ["end", "most_runs"] if kind == "interval" else _BOUNDS
    repeating = [] if kind == "once" else [*bounds, "needs_new_text"]
    return [*_KINDS[kind][1], *repeating] if kind in _KINDS else []


def _rule(data: dict[str, Any]) -> Rule:
    zone, kind = ZoneInfo(data["zone"]), data["kind"]
    at, start, end = (
        moment and moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
        for moment in (data["at"], data["start"], data["end"])
    )
    if kind == "once":
        return Rule(zone, at=at)
    if kind == "interval":
        every = timedelta(**{data["unit"]: data["every"]})
        in_days, now = data["unit"] == "days", clock.now().astimezone(zone)
        start = datetime.combine(data["first_day"] or now.date(), data["time"], zone)
        if in_days and not data["first_day"] and start <= now:
            start += timedelta(days=1)
        return Rule(zone, every=every, in_days=in_days, start=start.astimezone(UTC), end=end)
    if kind == "cron":
        return Rule(zone, cron=" ".join(data["cron"].split()), start=start, end=end)
    day = data["day"] if kind == "monthly" else "*"
    weekdays = ",".join(data["weekdays"]) if kind == "weekly" else "*"
    cron = f"{data['time'].minute} {data['time'].hour} {day} * {weekdays}"
    return Rule(zone, cron=cron, start=start, end=end)


def _stored(schedule: Schedule) -> dict[str, Any]:
    try:
        rule = beat_rows.read(schedule)
    except Refusal:
        return {}
    if rule.at and not schedule.local_time:  # one moment is the same in any zone
        rule = replace(rule, zone=planning_zone(rule.at))
    fields: dict[str, Any] = {"zone": rule.zone.key, "cron": rule.cron}
    for name in ("at", "start", "end"):
        if moment := getattr(rule, name):
            fields[name] = moment.astimezone(rule.zone).replace(tzinfo=None)
    if rule.every:
        unit = "days" if rule.in_days else "hours"
        every = rule.every // timedelta(**{unit: 1})
        first = fields.pop("start")
        fields |= {"first_day": first.date(), "time": time(first.hour, first.minute)}
        return fields | {"kind": "interval", "unit": unit, "every": every}
    if not (simple := _SIMPLE_CRON.fullmatch(rule.cron)):
        return fields | {"kind": "cron" if rule.cron else "once"}
    minute, hour, weekdays, day = simple.groups()
    return fields | {
        "kind": "weekly" if weekdays else "monthly" if day else "daily",
        "time": time(int(hour), int(minute)),
        "weekdays": (weekdays or "").split(","),
        "day": day,
    }
