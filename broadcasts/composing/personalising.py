"""Fills a normalised message with one subscriber's values, which always stay plain text."""

import html
import re
from functools import lru_cache
from urllib.parse import quote

from django.utils.translation import gettext as _
from liquid import BoundTemplate, Environment
from liquid.exceptions import LiquidError

from broadcasts.botapi import limits
from broadcasts.composing import markup
from subscribers.errors import Refusal
from subscribers.models import Subscriber
from subscribers.recipients import Recipient

PROFILE = ("first_name", "last_name", "username", "language", "time_zone", "source", "chat_id")

Values = dict[str, object]

_PIECE = re.compile(r"\{\{[^{}]*\}\}|\{%[^{}]*%\}|<a href=\"|\">")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,9})?")
_ORDER_COMPARISON = re.compile(r"([^\W\d]\w*)(\s*[<>]=?\s*-?\d)")


class _Environment(Environment):
    output_stream_limit = limits.RAW_TEXT_BYTES


def _as_text(value: object) -> str:
    return html.escape("" if value is None else str(value), quote=False).replace('"', "&quot;")


def _in_address(value: object) -> str:
    return quote("" if value is None else str(value), safe="")


_liquid = _Environment()
_liquid.add_filter("as_text", _as_text)
_liquid.add_filter("in_address", _in_address)


def values_of(subscriber: Subscriber | Recipient) -> Values:
    profile = {name: getattr(subscriber, name) for name in PROFILE}
    # In Liquid an empty text is true, so a missing value must be absent.
    return {name: value for name, value in (subscriber.attributes | profile).items() if value}


def render(normal_html: str, values: Values) -> str:
    if "{{" not in normal_html and "{%" not in normal_html:
        return normal_html
    template, compared = _compile(normal_html)
    numbers = {f"{name}__number": _number(values.get(name)) for name in compared}
    try:
        return template.render(values | numbers).strip(" \n")
    except (LiquidError, ArithmeticError, ValueError) as error:
        raise Refusal(_("The message cannot be filled in: %s.") % _describe(error)) from None


def variables(normal_html: str) -> set[str]:
    names = _compile(normal_html)[0].global_variables()
    return {name.removesuffix("__number") for name in names}


def required_variables(normal_html: str) -> set[str]:
    """Those printed with no default, outside any condition that mentions them."""
    printed = re.findall(r"\{\{-?\s*([^\W\d]\w*)((?:[^{}])*)\}\}", normal_html)
    guarded = set(re.findall(r"\w+", " ".join(re.findall(r"\{%[^{}]*%\}", normal_html))))
    bare = {name for name, filters in printed if not re.search(r"\|\s*default", filters)}
    return bare - guarded


def check_length(rendered: str, limit: int) -> None:
    """`limit` tells a text, which cannot be empty, from a caption, which can."""
    # Most messages are short enough with all their markup counted.
    if 0 < len(rendered) <= limit and rendered[0] not in "<&" and not rendered[0].isspace():
        return
    text = markup.plain_text(rendered)
    if len(text) > limit:
        raise Refusal(
            _("It has %(length)d characters, and Telegram allows %(limit)d here.")
            % {"length": len(text), "limit": limit}
        )
    if len(rendered.encode()) > limits.RAW_TEXT_BYTES:
        raise Refusal(_("It has more formatting and links than Telegram allows."))
    if limit == limits.TEXT_LENGTH and not text.strip():
        raise Refusal(_("The message is empty."))


def _number(value: object) -> float:
    # Values are text. One that is no number is neither more nor less than anything.
    return float(str(value)) if _NUMBER.fullmatch(str(value)) else float("nan")


@lru_cache(256)
def _compile(normal_html: str) -> tuple[BoundTemplate, set[str]]:
    compared: set[str] = set()
    address_starts_at = None

    def as_number(match: re.Match[str]) -> str:
        compared.add(match[1])
        return f"{match[1]}__number{match[2]}"

    def rewrite(match: re.Match[str]) -> str:
        nonlocal address_starts_at
        piece = match[0]
        if not piece.startswith("{"):
            address_starts_at = match.end() if piece.startswith("<") else None
            return piece
        if piece.startswith("{%"):
            piece = re.sub(r"(==|!=|\bwhen)(\s*)(-?[\d.]+)(?=\s|-?%)", r'\1\2"\3"', piece)
            return _ORDER_COMPARISON.sub(as_number, piece)
        inside_address = address_starts_at not in (None, match.start())
        escape = "in_address" if inside_address and "url_encode" not in piece else "as_text"
        return re.sub(r"-?\}\}$", rf" | {escape} \g<0>", piece)

    try:
        return _liquid.from_string(_PIECE.sub(rewrite, normal_html)), compared
    except LiquidError as error:
        raise Refusal(_("A field or condition is not understood: %s.") % _describe(error)) from None


def _describe(error: Exception) -> str:
    return str(error.message if isinstance(error, LiquidError) else error)[:200]
