"""The rich-text editor, and how a form takes a message's text from it."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from broadcasts.composing import markup, texts
from broadcasts.models import RecipientList
from subscribers import attributes
from subscribers.errors import Refusal
from subscribers.models import Bot, Tag


class Editor(forms.Textarea):
    """Telegram's HTML in a text area, which editor.js turns into a rich-text editor."""

    template_name = "telecast/editor.html"

    class Media:
        css = {"all": ["telecast/editor.css"]}
        js = [forms.Script("telecast/editor.js", type="module")]

    def __init__(
        self, bot: Bot, lists_attributes: bool = True, listed: RecipientList | None = None
    ) -> None:
        """Only a page's first editor need list attributes: editor.js copies its list."""
        limit = {"data-most-text-bytes": markup.MOST_BYTES, "data-too-long": markup.too_long()}
        super().__init__({"rows": 8, **limit})
        self._attributes = attributes.names(bot) if lists_attributes else []
        # One example is enough, and a topic is the likeliest.
        usable = bot.tags.exclude(name__regex='["{}<>]').order_by("-public", "name")
        self._tags = usable[:1] if lists_attributes else []
        self._columns = listed.headings if listed else {}

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, object]:
        # One that a column shares its name with would bring an old value.
        stored = [name for name in self._attributes if name not in self._columns]
        formats = [
            ("bold", "format_bold", _("Bold")),
            ("italic", "format_italic", _("Italic")),
            ("underline", "format_underlined", _("Underline")),
            ("strike", "strikethrough_s", _("Strike through")),
            ("spoiler", "visibility_off", _("Spoiler")),
            ("code", "code", _("Code")),
            ("link", "link", _("Link")),
            ("quote", "format_quote", _("Quote")),
            ("expandable", "unfold_more", _("Folded quote")),
            ("pre", "code_blocks", _("Block of code")),
        ]
        of_article = [
            ("title", "format_h1", _("Title")),
            ("heading", "format_h2", _("Heading")),
            ("subheading", "format_h3", _("Subheading")),
            ("bullets", "format_list_bulleted", _("Bulleted list")),
            ("numbers", "format_list_numbered", _("Numbered list")),
            ("table", "table", _("Table")),
            ("details", "expand_circle_down", _("Folded section")),
            ("rule", "horizontal_rule", _("Divider")),
        ]
        fields = [
            *((f"data.{n}", label, "{{ data." + n + " }}") for n, label in self._columns.items()),
            ("first_name", _("First name"), '{{ first_name | default: "' + _("friend") + '" }}'),
            ("last_name", _("Last name"), "{{ last_name }}"),
            ("username", _("Username"), "{{ username }}"),
            *((name, name, "{{ " + name + " }}") for name in stored),
            ("", _("Condition"), '{% if language == "de" %}Hallo{% else %}Hello{% endif %}'),
            *(("", _("Only for a tag"), _only_for(tag)) for tag in self._tags),
        ]
        words = {"formats": formats, "fields": fields, "fallback_words": _("or “%s”")}
        return super().get_context(name, value, attrs) | words | {"article_formats": of_article}


def _only_for(tag: Tag) -> str:
    return f'{{% if tags contains "{tag.name}" %}}{_("Your words")}{{% endif %}}'


class MessageField(forms.CharField):
    """Keeps the spaces that Telegram keeps, such as those that indent a Chinese paragraph."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.strip = False

    def to_python(self, value: object) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n").strip(" \n\t")


def tidied(text: str, article: bool) -> str:
    """A faulty text is kept as a draft, so that nothing typed is lost. It cannot be sent."""
    try:
        return texts.normalise(text, article)
    except Refusal:
        return text
