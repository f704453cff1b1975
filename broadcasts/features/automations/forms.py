"""The forms for an automation's trigger and rules, and its steps other than a message's text."""

from collections.abc import Iterable
from typing import Any, cast

from django import forms
from django.db.models import Q
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.checkboxes import Checkboxes
from broadcasts.admin.forms.goals import GoalForm
from broadcasts.admin.forms.subscribers import TagNameForm
from broadcasts.admin.frame.forms import EditForm, Form, as_validation_error
from broadcasts.features.automations import waits
from broadcasts.models import Automation, Step
from subscribers import attributes, tags
from subscribers.models import Bot, SignUpLink

_HOURS = [(hour, f"{hour:02d}:00") for hour in range(24)]
_UNITS = [(86400, _("days")), (3600, _("hours")), (60, _("minutes")), (1, _("seconds"))]


class _Keywords(forms.CharField):
    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: object) -> object:
        return "\n".join(value) if isinstance(value, list) else value

    def has_changed(self, initial: object, data: object) -> bool:
        return (initial or []) != str(data or "").strip().splitlines()

    def clean(self, value: object) -> list[str]:
        return super().clean(value).splitlines()


class AutomationForm(GoalForm, EditForm):
    keywords = _Keywords(
        label=_("Keywords"),
        required=False,
        max_length=5000,
        help_text=_("One on each line. Letter case, spaces and punctuation do not matter."),
    )
    attribute = forms.ChoiceField(label=_("Date"), required=False)
    days = forms.IntegerField(
        label=_("Days after it"),
        min_value=-3650,
        max_value=3650,
        help_text=_("0 is the day itself, and -3 is three days before."),
    )
    hour = forms.TypedChoiceField(label=_("At this hour of their day"), choices=_HOURS, coerce=int)

    layout = [
        ("", ["name"]),
        (
            _("How it starts"),
            [
                "kind",
                "link",
                "tag",
                "keywords",
                "menu",
                "event",
                *Automation.TRIGGERS["date"],
                "repeats",
            ],
        ),
        (_("How it ends"), ["ending_tag", "ending_event", "matched_field"]),
    ]

    class Meta:
        model = Automation
        fields = [
            *Automation.COMMON,
            *(name for names in Automation.TRIGGERS.values() for name in names),
        ]
        widgets = dict.fromkeys(("event", "ending_event"), forms.TextInput({"list": "event-names"}))
        help_texts = {"ending_tag": _("It also ends when they send /stop or block the bot.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        automation, bot = self.instance, self.instance.bot
        self.offer("link", bot.links.order_by("code"))
        self.offer("tag", bot.tags.all())
        self.offer("ending_tag", bot.tags.all())
        names = dict.fromkeys(filter(None, [*attributes.names(bot), automation.attribute]))
        dates = cast(forms.ChoiceField, self.fields["attribute"])
        dates.choices = [("", _("The day they joined")), *((name, name) for name in names)]
        links = cast("forms.ModelChoiceField[SignUpLink]", self.fields["link"])
        links.empty_label = _("Any way of joining")
        shown_for = {name: kind for kind, own in Automation.TRIGGERS.items() for name in own}
        shown_for["repeats"] = " ".join(kind for kind in Automation.TRIGGERS if kind != "date")
        for name, kinds in shown_for.items():
            self.fields[name].widget.attrs["data-kinds"] = kinds
        if not automation.pk:
            self.fields["repeats"].widget.attrs["data-ticked-for"] = "keyword event"
        if automation.pk and automation.steps.filter(enrolments__isnull=False).exists():
            self.fields["kind"].disabled = True
            self.fields["kind"].help_text = _("People have entered it, so this stays.")


class StepForm(Form):
    """The settings of one kind of step, which may be new."""

    suggestions: Iterable[object] | None = None  # for its text box

    def __init__(self, step: Step, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.automation = step.automation

    def apply_to(self, step: Step) -> None:
        raise NotImplementedError


class WaitForm(StepForm):
    amount = forms.IntegerField(
        label=_("Wait for"), min_value=0, max_value=waits.MOST_SECONDS, initial=1
    )
    unit = forms.TypedChoiceField(label=_("Unit"), choices=_UNITS, coerce=int)
    until_hour = forms.TypedChoiceField(
        label=_("Then go on at this hour of their day"),
        choices=[("", _("Any hour")), *_HOURS],
        coerce=int,
        empty_value=None,
        required=False,
        help_text=_("One day and 10:00 means the next day at 10:00."),
    )
    weekdays = forms.TypedMultipleChoiceField(
        label=_("But only on these days"),
        choices=list(WEEKDAYS.items()),
        coerce=int,
        required=False,
        widget=Checkboxes,
    )

    def __init__(self, step: Step, **kwargs: Any) -> None:
        super().__init__(step, **kwargs)
        if step.pk:
            hours = {"until_hour": step.until_hour, "weekdays": step.weekdays}
            self.initial = {**_in_units(step.seconds), **hours}

    def apply_to(self, step: Step) -> None:
        data = self.cleaned_data
        step.seconds, step.until_hour = data["amount"] * data["unit"], data["until_hour"]
        step.weekdays = sorted(data["weekdays"])


class AskForm(StepForm):
    expect = forms.ChoiceField(label=_("Ask for"), choices=Step.Expect.choices)
    store = forms.CharField(
        label=_("Store the answer in"),
        max_length=attributes.NAME_LENGTH,
        widget=forms.TextInput({"list": "suggestions"}),
        help_text=_("An attribute, which is made if it is new, or first_name or last_name."),
    )
    amount = forms.IntegerField(
        label=_("Without an answer, go on after"), min_value=1, max_value=waits.MOST_SECONDS
    )
    unit = forms.TypedChoiceField(label=_("Unit"), choices=_UNITS, coerce=int)

    def __init__(self, step: Step, **kwargs: Any) -> None:
        super().__init__(step, **kwargs)
        self.suggestions = [*attributes.names(self.automation.bot), *Step.NAMES]
        self.initial = {**_in_units(step.seconds or waits.FOR_AN_ANSWER)}
        if step.pk:
            self.initial |= {"expect": step.expect, "store": step.store}

    def clean_store(self) -> str:
        with as_validation_error():
            return place_for_answer(self.cleaned_data["store"])

    def apply_to(self, step: Step) -> None:
        data = self.cleaned_data
        step.expect, step.store = data["expect"], data["store"]
        step.seconds = data["amount"] * data["unit"]


def place_for_answer(written: str) -> str:
    name = "_".join(written.lower().split())
    return name if name in Step.NAMES else attributes.checked_name(written)


def _in_units(seconds: int) -> dict[str, int]:
    unit = next(length for length, _label in _UNITS if not seconds % length)
    return {"amount": seconds // unit, "unit": unit}


class TagStepForm(StepForm, TagNameForm):
    def __init__(self, step: Step, **kwargs: Any) -> None:
        super().__init__(step, **kwargs)
        self.suggestions = self.automation.bot.tags.all()

    def apply_to(self, step: Step) -> None:
        name = self.cleaned_data["name"]
        step.tag = tags.ensure(self.automation.bot, [name])[name.lower()]


class CampaignStepForm(StepForm):
    def __init__(self, step: Step, **kwargs: Any) -> None:
        super().__init__(step, **kwargs)
        usable = self.automation.bot.campaigns.filter(archived=False, service=False)
        own = Q(automation=None) | Q(automation=self.automation)
        self.fields["campaign"] = forms.ModelChoiceField(
            usable.filter(own).order_by("-updated_at"),
            label=_("Campaign"),
            help_text=_("Its message in use is sent, and only to those in its audience."),
        )

    def apply_to(self, step: Step) -> None:
        step.campaign = self.cleaned_data["campaign"]


class SegmentChoice(Form):
    def __init__(self, *args: Any, bot: Bot, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["segment"] = forms.ModelChoiceField(bot.segments.all(), label=_("Segment"))
