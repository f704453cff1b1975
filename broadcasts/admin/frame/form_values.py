"""A field's value as a browser posts it, so that what is stored compares with what was typed."""

from collections.abc import Iterable
from itertools import chain

from django import forms
from django.http import QueryDict
from django.utils.choices import flatten_choices
from django.utils.translation import gettext as _

from broadcasts.team import descriptions

Values = list[str]
Formset = forms.BaseModelFormSet

_TICKED = ["on"]


def part_forms(form: forms.BaseForm) -> list[forms.BaseForm]:
    """A page that writes a message has a form for each part that it shows."""
    return getattr(form, "part_forms", [])


def formsets(form: forms.BaseForm) -> Iterable[Formset]:
    return [each for part in part_forms(form) for each in getattr(part, "formsets", {}).values()]


def comparable(form: forms.BaseForm) -> list[forms.BoundField]:
    """The fields that show a stored value, and post it under their own name."""
    return [
        bound
        for bound in chain(*part_forms(form), form)
        if bound.name != "id"
        and not bound.field.disabled
        and not isinstance(bound.field, forms.FileField)
    ]


def takes_several(bound: forms.BoundField) -> bool:
    return isinstance(bound.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField)


def shown(bound: forms.BoundField) -> Values:
    """What an unbound field posts when nobody touches it."""
    given, widget = _as_posted(bound, bound.value()), bound.field.widget
    if not given and isinstance(widget, forms.Select) and not takes_several(bound):
        first = next(iter(_labels(widget)), "")
        return _as_posted(bound, first)  # a browser chooses it
    return given


def typed(bound: forms.BoundField, data: QueryDict) -> Values:
    field = bound.field
    given = field.widget.value_from_datadict(data, {}, bound.html_name)
    if isinstance(field, forms.JSONField):  # a script spaces it in its own way
        given = field.prepare_value(field.bound_data(given, None))
    return _as_posted(bound, given)


def put(bound: forms.BoundField, data: QueryDict, given: Values) -> None:
    """Puts a value in the form's data, as if it had been typed."""
    if isinstance(widget := bound.field.widget, forms.MultiWidget):
        suffixes = widget.widgets_names  # type: ignore[attr-defined]
        for suffix, part in zip(suffixes, given, strict=True):
            data[bound.html_name + suffix] = part
    else:
        data.setlist(bound.html_name, given)


def in_words(bound: forms.BoundField, given: Values) -> str:
    """A form can word a field's value itself, in a method such as `conditions_in_words`."""
    if own_wording := getattr(bound.form, f"{bound.name}_in_words", None):
        return str(own_wording("".join(given)))
    if isinstance(bound.field, forms.BooleanField):
        return descriptions.value(bool(given))
    labels = _labels(bound.field)
    if takes_several(bound):
        return ", ".join(sorted(labels.get(value, _("(deleted)")) for value in given))
    return " ".join(labels.get(value, value) for value in given).strip()


def _labels(chooser: forms.Field | forms.Widget) -> dict[str, str]:
    choices: Iterable[tuple[object, object]] = flatten_choices(getattr(chooser, "choices", []))
    return {"" if key is None else str(key): str(label) for key, label in choices}


def _as_posted(bound: forms.BoundField, value: object) -> Values:
    widget = bound.field.widget
    if isinstance(widget, forms.CheckboxInput):
        return list(_TICKED) if value else []
    if isinstance(widget, forms.MultiWidget):  # such as a date and a time
        parts = value if isinstance(value, list) else widget.decompress(value) or []
        pairs = zip(widget.widgets, parts, strict=True)
        return [box.format_value(part) or "" for box, part in pairs]
    written = widget.format_value(value)
    texts = written if isinstance(written, list) else [written or ""]
    return sorted({str(text).replace("\r\n", "\n").strip() for text in texts} - {""})
