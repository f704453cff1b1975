from collections.abc import Mapping

from django import forms
from django.forms.renderers import BaseRenderer
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

_GROUP = '<div id="{}" data-checkboxes data-search="{}" data-no-match="{}">{}</div>'
_OPTION = (
    '<div><label for="{0}_{1}"><input type="checkbox" name="{2}" value="{3}" id="{0}_{1}"{4}{5}>'
    " {6}</label></div>"
)


class Checkboxes(forms.CheckboxSelectMultiple):
    """Django's own includes three templates for each option, which is slow with many tags."""

    class Media:
        js = [forms.Script("telecast/checkboxes.js", type="module")]

    def render(
        self,
        name: str,
        value: object,
        attrs: Mapping[str, object] | None = None,
        renderer: BaseRenderer | None = None,
    ) -> SafeString:
        attrs, chosen = attrs or {}, set(self.format_value(value))
        group, disabled = attrs.get("id", name), " disabled" if attrs.get("disabled") else ""
        options = (
            (group, n, name, key, " checked" if str(key) in chosen else "", disabled, label)
            for n, (key, label) in enumerate(self.choices)
        )
        listed = format_html_join("", _OPTION, options)
        return format_html(_GROUP, group, _("Search"), _("Nothing matches."), listed)
