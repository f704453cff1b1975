from functools import cached_property
from typing import Any

from django import forms

from broadcasts.admin.frame.forms import as_validation_error
from subscribers import event_names


class GoalForm(forms.ModelForm):
    """What a campaign's form and an automation's share, for parts/goal_fields.html."""

    FIELDS = ["goal_event", "goal_days"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["goal_event"].widget.attrs["list"] = "goal-names"
        self.fields["goal_days"].required = False

    @cached_property
    def event_names(self) -> list[str]:
        return event_names.of(self.instance.bot)

    @property
    def shows_goal(self) -> bool:
        names = [name for name in ("goal_event", "utm_campaign") if name in self.fields]
        return any(self[name].value() for name in names) or bool(self["goal_days"].errors)

    def clean_goal_event(self) -> str:
        with as_validation_error():
            written = self.cleaned_data["goal_event"]
            return written and event_names.tidy(written)

    def clean_goal_days(self) -> int:
        days = self.cleaned_data["goal_days"]
        return self.instance.goal_days if days is None else days
