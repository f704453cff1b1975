"""The page that sets campaigns side by side."""

from datetime import date, datetime, time, timedelta

from django import forms
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.forms import FilterForm
from broadcasts.admin.frame.pages import Response, actor_of, show
from broadcasts.models import Run
from broadcasts.reporting import comparison

_MOST_SHOWN = 200
_COLUMNS = {
    "reached": _("Reached"),
    "clicked": _("Clicked"),
    "answered": _("Answered"),
    "goals": _("Reached the goal"),
    "value": _("Value"),
    "unsubscribes": _("Unsubscribed"),
    "blocks": _("Blocked"),
}


class _Day(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")

    def validate(self, day: date) -> None:
        super().validate(day)
        if not 2000 <= day.year < 3000:
            raise forms.ValidationError(self.error_messages["invalid"])


class PeriodForm(FilterForm):
    since = _Day(label=_("From"))
    until = _Day(label=_("To"))
    order = forms.ChoiceField(label=_("Sorted by"), choices=_COLUMNS.items())

    def clean(self) -> None:
        if self.cleaned_data.get("since", date.min) > self.cleaned_data.get("until", date.max):
            self.add_error("until", _("The period ends before it begins."))


def page(request: HttpRequest) -> Response:
    actor, today = actor_of(request), timezone.localdate()
    usual = {"since": today - comparison.USUAL_PERIOD, "until": today, "order": "reached"}
    form = PeriodForm(usual | {name: v for name, v in request.GET.items() if v}, actor)
    lines = []
    if form.is_valid():
        chosen = form.cleaned_data
        bots = actor.bots().filter(pk=chosen["bot"].pk) if chosen["bot"] else actor.bots()
        since, until = _start_of(chosen["since"]), _start_of(chosen["until"] + timedelta(days=1))
        lines = comparison.between(bots, since, until)
        lines.sort(key=lambda line: -getattr(line, chosen["order"]))
    return show(
        request,
        "comparison",
        Run,
        title=_("Compare campaigns"),
        form=form,
        columns=_COLUMNS.values(),
        lines=lines[:_MOST_SHOWN],
        left_out=len(lines[_MOST_SHOWN:]),
    )


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())
