from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts.team.actors import Actor
from subscribers import zones
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.models import Bot

ANY = [("", _("Any"))]


class DateTimeInput(forms.DateTimeInput):
    input_type = "datetime-local"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%dT%H:%M")


class TimeInput(forms.TimeInput):
    input_type = "time"

    def __init__(self) -> None:
        super().__init__(format="%H:%M")


class ZoneSelect(forms.Select):
    """Django's own template includes another for each of 600 options, which is slow."""

    template_name = "telecast/parts/zone_select.html"

    def get_context(self, name: str, value: object, attrs: dict[str, str] | None) -> dict[str, Any]:
        """An alias is not on offer, but one that is stored must not turn into another zone."""
        zone, offered = str(value), list(self.choices)
        if zones.find(zone) == zone and (zone, zone) not in offered:
            self.choices = [*offered, (zone, zone)]
        return super().get_context(name, value, attrs)


class ZoneField(forms.ChoiceField):
    widget = ZoneSelect

    def __init__(self, *, empty_label: "Label | None" = None, **options: Any) -> None:
        """A field with an `empty_label` may be left empty."""
        empty = [] if empty_label is None else [("", empty_label)]
        super().__init__(choices=lambda: [*empty, *zones.choices()], required=not empty, **options)

    def valid_value(self, value: str) -> bool:
        return zones.find(value) == value


@contextmanager
def as_validation_error() -> Iterator[None]:
    try:
        yield
    except Refusal as problem:
        raise forms.ValidationError(str(problem)) from None


class Form(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class EditForm(forms.ModelForm):
    """`layout` gives each card's heading and fields. Without it there is one card."""

    layout: list[tuple[Label, list[str]]] = []

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.actor = actor

    def sections(self) -> list[tuple[Label, list[forms.BoundField]]]:
        layout = self.layout or [("", list(self.fields))]
        return [(heading, [self[name] for name in names]) for heading, names in layout]

    def offer(self, name: str, rows: QuerySet[Any]) -> None:
        field: Any = self.fields[name]
        field.queryset = rows

    def rule_out(self, name: str, reason: Label) -> None:
        """Disable an option, unless it is on, so that it can still be switched off."""
        self.fields[name].disabled = not self.initial.get(name)
        self.fields[name].help_text = reason


class FilterForm(Form):
    """The row of filters above a list. Unless `narrow` knows better, a field names a column."""

    q = forms.CharField(label=_("Search"), required=False, widget=forms.SearchInput)
    bot = forms.ModelChoiceField(
        Bot.objects.none(), label=_("Bot"), required=False, empty_label=_("Any")
    )

    searched = ""

    def __init__(self, data: Any, actor: Actor, bot_path: str = "bot") -> None:
        super().__init__(data)
        self.actor, self._bot_path = actor, bot_path
        bot_field: Any = self.fields["bot"]
        bot_field.queryset = actor.bots()
        if actor.bots().count() < 2:
            bot_field.widget = forms.HiddenInput()
        if not self.searched:
            del self.fields["q"]

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}

    @property
    def folds(self) -> bool:
        """On a phone a long row shows only its search box, unless that would hide a choice."""
        others = [field for field in self.visible_fields() if field.name != "q"]
        return len(others) > 3 and not any(field.value() for field in others)

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        columns = {"q": f"{self.searched}__icontains", "bot": self._bot_path}
        return rows.filter(**{columns.get(name, name): v for name, v in self.chosen.items()})


class NameFilter(FilterForm):
    searched = "name"


class ExportForm(Form):
    file_format = forms.ChoiceField(
        label=_("Format"),
        choices=[("xlsx", _("Excel (XLSX)")), ("csv", "CSV")],
        initial="xlsx",
        widget=forms.RadioSelect,
    )
