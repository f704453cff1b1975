"""Turns an article's text into that of an ordinary post, with all its words."""

import html
import re

from broadcasts.botapi import limits
from broadcasts.composing import markup
from broadcasts.composing.articles import foreign_html, normal_form, tags

_APART = "<p></p>"
# What takes the place of each tag that only an article has, at its start and at its end.
_STAND_INS = {
    **dict.fromkeys(("table", "details", "footer", "aside", *tags.GALLERIES), (_APART, _APART)),
    **dict.fromkeys(("summary", "caption"), ("<div><b>", "</b></div>")),
    **dict.fromkeys(("figcaption", "cite"), ("<div><i>", "</i></div>")),
    **dict.fromkeys(tags.CELLS, ("", "")),
    "tr": ("<div>", "</div>"),
    "hr": (f"{_APART}———{_APART}", ""),
    "mark": ("<u>", "</u>"),
    "sup": ("^(", ")"),
    "sub": ("_(", ")"),
}
_TAG = re.compile(rf"<(/?)({'|'.join(_STAND_INS)})(?: [^<>]*)?>")
_BETWEEN_CELLS = re.compile(r"</t[dh]>\n<t[dh][^<>]*>")
_ANCHOR = re.compile(r'<a name="[^"<>]*"></a>')


def text_of(article: str) -> str:
    """The message's own files stay with it, and so leave no trace in the text."""
    text = _ANCHOR.sub("", _BETWEEN_CELLS.sub(" | ", normal_form.normalise(article)))
    text = _TAG.sub(lambda tag: _STAND_INS[tag[2]][bool(tag[1])], tags.FILE.sub(_link_to, text))
    text = foreign_html.FIELD.sub(lambda f: f[1].replace(".content", ".summary") + "}}", text)
    return markup.normalise(_Flattener(text).run())


def _link_to(file: re.Match[str]) -> str:
    return f"<p>{file['source']}</p>" if tags.is_remote(file["source"]) else _APART


class _Flattener(markup.Normaliser):
    def _start(self, name: str, attributes: dict[str, str]) -> None:
        address = html.unescape(attributes.get("href", ""))
        if limits.is_article_link(address):
            # Telegram finds an e-mail address or a phone number in plain text by itself.
            contact = "" if address.startswith("#") else re.split("[:?]", address)[1]
            self._push(name, f" ({markup.escape(contact)})" if contact else "")
            return
        super()._start(name, attributes)
        if name == "ol":
            self.lists[-1].items = int(attributes.get("start", 1)) - 1
            self._write("")  # the room above it, which only a first item would keep
