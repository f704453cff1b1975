"""A language that is picked by its name."""

from collections.abc import Iterable, Mapping

from django import forms
from django.forms.renderers import BaseRenderer
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from broadcasts.admin.frame.forms import as_validation_error
from subscribers import languages
from subscribers.labels import Label


class LanguageSelect(forms.Widget):
    """Django's own select includes a template for each of 300 options, which is slow."""

    def __init__(self, empty_label: Label, first: Iterable[str]) -> None:
        super().__init__()
        self.empty_label, self.first = empty_label, set(filter(None, first))

    def render(
        self,
        name: str,
        value: object,
        attrs: Mapping[str, object] | None = None,
        renderer: BaseRenderer | None = None,
    ) -> SafeString:
        chosen = languages.code(str(value or ""))

        def options(choices: Iterable[tuple[str, Label]]) -> SafeString:
            rows = ((code, " selected" if code == chosen else "", label) for code, label in choices)
            return format_html_join("", '<option value="{}"{}>{}</option>', rows)

        everything = languages.choices(also=[chosen, *self.first])
        listed = options(choice for choice in everything if choice[0] not in self.first)
        if self.first:
            listed = format_html(
                '<optgroup label="{}">{}</optgroup><optgroup label="{}">{}</optgroup>',
                _("Your subscribers' languages"),
                options(choice for choice in everything if choice[0] in self.first),
                _("Other languages"),
                listed,
            )
        attributes = flatatt(self.build_attrs(self.attrs, {**(attrs or {}), "name": name}))
        empty = options([("", self.empty_label)])
        return format_html("<select{}>{}{}</select>", attributes, empty, listed)


class ChosenLanguageSelect(forms.Widget):
    """Lists only the chosen language. The page's script adds those of the message."""

    def __init__(self, empty_label: Label) -> None:
        super().__init__()
        self.empty_label = empty_label

    def render(
        self,
        name: str,
        value: object,
        attrs: Mapping[str, object] | None = None,
        renderer: BaseRenderer | None = None,
    ) -> SafeString:
        choices = [("", self.empty_label)]
        if value:
            choices.append((str(value), languages.name(str(value))))
        return forms.Select(choices=choices).render(name, value, dict(attrs or {}), renderer)


class LanguageField(forms.CharField):
    """Gives a code. `in_use` are subscribers' codes, which are listed first.

    Those and `stored`, the code that the row has now, are accepted even if they name no language,
    so that old data can still be found and saved.
    """

    def __init__(
        self,
        *,
        label: Label,
        required: bool = True,
        empty_label: Label = "",
        help_text: Label = "",
        stored: str = "",
        in_use: Iterable[str] = (),
    ) -> None:
        in_use = set(in_use)
        widget = LanguageSelect(empty_label, in_use)
        super().__init__(label=label, required=required, help_text=help_text, widget=widget)
        self._tolerated = {languages.code(stored), *in_use}

    def to_python(self, value: object) -> str:
        return languages.code(super().to_python(value) or "")

    def validate(self, value: str) -> None:
        super().validate(value)
        if value and value not in self._tolerated:
            with as_validation_error():
                languages.check(value)

    def has_changed(self, initial: object, data: object) -> bool:
        return super().has_changed(self.to_python(initial), data)
