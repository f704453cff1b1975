from typing import Any

from django import forms
from django.utils.translation import gettext as _

from broadcasts.composing import markup
from subscribers import attributes
from subscribers.models import Bot


class Editor(forms.Textarea):
    """Telegram's HTML in a text area, which editor.js turns into a rich-text editor."""

    template_name = "telecast/editor.html"

    class Media:
        js = ["unfold/forms/js/trix/trix.js", "telecast/editor.js"]

    def __init__(self, bot: Bot, lists_attributes: bool = True) -> None:
        """Of several on a page only the first need list attributes: editor.js copies its list."""
        limit = {"data-most-text-bytes": markup.MOST_BYTES, "data-too-long": markup.too_long()}
        super().__init__({"rows": 8, **limit})
        self._attributes = attributes.names(bot) if lists_attributes else []

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, object]:
        formats = [
            ("bold", "format_bold", _("Bold"), "b"),
            ("italic", "format_italic", _("Italic"), "i"),
            ("underline", "format_underlined", _("Underline"), "u"),
            ("strike", "strikethrough_s", _("Strike through"), ""),
            ("spoiler", "visibility_off", _("Spoiler"), ""),
            ("monospace", "code", _("Code"), ""),
            ("quote", "format_quote", _("Quote"), ""),
        ]
        fields = [
            (_("First name"), '{{ first_name | default: "' + _("friend") + '" }}'),
            (_("Last name"), "{{ last_name }}"),
            (_("Username"), "{{ username }}"),
            *((name, "{{ " + name + ' | default: "" }}') for name in self._attributes),
            (_("Condition"), '{% if language == "de" %}Hallo{% else %}Hello{% endif %}'),
        ]
        return super().get_context(name, value, attrs) | {"formats": formats, "fields": fields}
