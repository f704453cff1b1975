from functools import cached_property
from typing import Any

from django import forms

from broadcasts.admin.frame.forms import as_validation_error
from broadcasts.composing import versions
from subscribers import event_names
from subscribers.errors import Refusal


class GoalForm(forms.ModelForm):
    """What a campaign's form and an automation's share, for parts/goal_fields.html."""

    FIELDS = ["goal_event", "goal_days"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["goal_event"].widget.attrs["list"] = "goal-names"
        self.fields["goal_days"].required = False
        if "control" in self.fields:
            self.fields["control"].widget.attrs["max"] = self.instance.MOST_CONTROL

    @cached_property
    def event_names(self) -> list[str]:
        return event_names.of(self.instance.bot)

    @property
    def shows_goal(self) -> bool:
        names = [name for name in ("goal_event", "utm_campaign", "control") if name in self.fields]
        is_set = any(self[name].value() not in (None, "", 0, "0") for name in names)
        return is_set or bool(self["goal_days"].errors)

    def clean_goal_event(self) -> str:
        with as_validation_error():
            written = self.cleaned_data["goal_event"]
            return written and event_names.tidy(written)

    def clean_goal_days(self) -> int:
        days = self.cleaned_data["goal_days"]
        return self.instance.goal_days if days is None else days

    def clean_control(self) -> int:
        """A page that has no box for it leaves it as it is."""
        if self.add_prefix("control") not in self.data:
            return self.instance.control
        return self.cleaned_data["control"] or 0

    def clean(self) -> None:
        given = self.cleaned_data
        if {"control", "goal_event"} <= given.keys():
            try:
                is_service = given.get("service", False)
                versions.check_control(given["control"], given["goal_event"], is_service)
            except Refusal as problem:
                has_box = self.add_prefix("control") in self.data
                self.add_error("control" if has_box else "goal_event", str(problem))
        super().clean()
