"""Fills a normalised message with one subscriber's values, which always stay plain text."""

import html
import re
from dataclasses import dataclass
from functools import cached_property, partial
from urllib.parse import quote

from liquid import BoundTemplate, Environment
from liquid.builtin.expressions import FilteredExpression, StringLiteral
from liquid.builtin.output import OutputNode
from liquid.exceptions import LiquidError

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    comparisons,
    format_filters,
    liquid_syntax,
    lookups,
    markup,
    render_budget,
    required_data,
    shared_loops,
    tag_conditions,
)
from broadcasts.composing.articles import foreign_html
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.composing.text_cache import cached_by_text
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber
from subscribers.phrases import gettext as _
from subscribers.recipients import Recipient

PROFILE = ("first_name", "last_name", "username", "language", "time_zone", "source", "chat_id")

Values = dict[str, object]

_PIECE = re.compile(rf'{liquid_syntax.PIECE}|<a href="|">')
_ENDS_IN_HOST = re.compile(r"https?://[^/?#]*", re.IGNORECASE)
# Liquid would take the end of `data.limit` for a word of its own.
_KEYWORD = re.compile(
    r"\.(true|false|nil|null|empty|blank|and|or|contains|not|in|offset|limit|reversed|cols"
    r"|continue|with|for|as|if|else|required)(?!\w|-\w)"
)
_COMPARED = re.compile(r"(==|!=|\bwhen)(\s*)(-?[\d.]+)(?=\s|-?%)")
_AFTER_HOST = re.compile(r"[/?#]")


def _as_text(value: object) -> str:
    if isinstance(value, foreign_html.Formatted):
        return value
    return html.escape(lookups.printed(value), quote=False).replace('"', "&quot;")


def _as_address(value: object) -> str:
    return _as_text(value).strip()


def _in_address(value: object) -> str:
    return quote(lookups.printed(value), safe="")


def _in_host(value: object) -> str:
    """A host keeps its letters and its port, but cannot add a path or a user's name."""
    text = lookups.printed(value)
    return re.sub(r"[^\w.:-]+", lambda match: _in_address(match[0]), text)


class _Liquid(Environment):
    context_depth_limit = 40  # so that loops can nest as deep as conditions


_liquid = _Liquid()
_liquid.add_tag(shared_loops.ForTag)
_liquid.add_filter("as_text", _as_text)
_liquid.add_filter(required_data.AS_ADDRESS, _as_address)
_liquid.add_filter("in_address", _in_address)
_liquid.add_filter("in_host", _in_host)
_liquid.add_filter(foreign_html.FILTER, foreign_html.formatted)
comparisons.add_filters(_liquid)
format_filters.add_filters(_liquid)
lookups.add_filters(_liquid)


@dataclass
class _Compiled:
    template: BoundTemplate
    needs: required_data.Needs
    tests_tags: bool

    @cached_property
    def variables(self) -> set[str]:
        return set(self.template.global_variables()) - {lookups.DATA, tag_conditions.TAGS}


def values_of(
    subscriber: Subscriber | Recipient, bot: Bot | None = None, data: Json | None = None
) -> Values:
    profile = {name: getattr(subscriber, name) for name in PROFILE}
    # In Liquid an empty text is true, so a missing value must be absent.
    values = {name: value for name, value in (subscriber.attributes | profile).items() if value}
    values[tag_conditions.TAGS] = tag_conditions.Held(subscriber)
    if bot:
        zone = subscriber.time_zone or bot.time_zone
        values[format_filters.READER] = format_filters.Reader(subscriber.language, zone)
    if data:
        values[lookups.DATA] = data
    return values


def render(normal_html: str, values: Values, meter: render_budget.Meter | None = None) -> str:
    """A caller that renders many times can add up the work in its `meter`."""
    if not has_liquid(normal_html):
        return normal_html
    template = _compile(normal_html).template
    try:
        text = render_budget.render(template, values, meter or render_budget.Meter())
    except (LiquidError, ArithmeticError, ValueError, LookupError) as error:
        raise Refusal(_("The message cannot be filled in: %s.") % _describe(error)) from None
    return text.strip(" \n")


def variables(normal_html: str) -> set[str]:
    return set(_compile(normal_html).variables) if has_liquid(normal_html) else set()


def tests_tags(normal_html: str) -> bool:
    may_test = tag_conditions.WORD in normal_html and has_liquid(normal_html)
    return may_test and _compile(normal_html).tests_tags


def data_names(normal_html: str) -> list[required_data.Name]:
    return list(_compile(normal_html).needs.names) if has_liquid(normal_html) else []


def data_shown(normal_html: str) -> set[required_data.Name]:
    return _compile(normal_html).needs.shown if has_liquid(normal_html) else set()


def data_loops(normal_html: str) -> list[tuple[required_data.Name, int | None]]:
    return _compile(normal_html).needs.loops if has_liquid(normal_html) else []


def find_gaps(normal_html: str, data: Json, gaps: required_data.Gaps) -> None:
    if has_liquid(normal_html):
        try:
            _compile(normal_html).needs.find_gaps(data, gaps)
        except LiquidError as error:
            raise Refusal(_("The message cannot be filled in: %s.") % _describe(error)) from None


def required_variables(normal_html: str) -> set[str]:
    """The variables that are printed with no default or an empty one, and that no tag reads."""
    if not (names := variables(normal_html)):
        return names
    bare: set[object] = set()
    guarded: set[object] = set()
    for node in lookups.nodes_in(_compile(normal_html).template):
        if not isinstance(node, OutputNode):
            guarded.update(node.block_scope(), (path.path[0] for path in lookups.paths_of(node)))
        elif isinstance(field := node.expression, FilteredExpression) and not _has_fallback(field):
            bare.update(path.path[0] for path in lookups.paths_in(field.left))
    return names & (bare - guarded)


def _has_fallback(field: FilteredExpression) -> bool:
    given = (f.args[0].value for f in field.filters or [] if f.name == "default" and f.args)
    return any(not isinstance(value, StringLiteral) or value.value.strip() for value in given)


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


# Parsed code takes many times the memory of plain text.
@cached_by_text(lambda text: len(text) + 40 * liquid_syntax.code_size(text))
def _compile(normal_html: str) -> _Compiled:
    normal_html = liquid_syntax.without_loop_lines(normal_html)
    escape, last_end = "as_text", 0
    is_address_start = False

    def rewrite(match: re.Match[str]) -> str:
        nonlocal escape, last_end, is_address_start
        piece, before = match[0], normal_html[last_end : match.start()]
        if is_address_start and before:
            escape = "in_host" if _ENDS_IN_HOST.fullmatch(before) else "in_address"
        elif escape == "in_host" and _AFTER_HOST.search(before):
            escape = "in_address"
        chosen = "as_text" if "url_encode" in piece else escape
        # A field that begins an address brings the scheme and the host with it.
        if is_address_start and not before:
            chosen, escape = required_data.AS_ADDRESS, "in_address"
        last_end, is_address_start = match.end(), piece.startswith("<")
        if not piece.startswith("{"):
            escape = "as_text"
            return piece
        piece = liquid_syntax.outside_strings(piece, lambda code: _KEYWORD.sub(r'["\1"]', code))
        if piece.startswith("{%"):
            # As text, so that the code 007 keeps its zeros.
            return liquid_syntax.outside_strings(piece, partial(_COMPARED.sub, r'\1\2"\3"'))
        return re.sub(r"-?\}\}$", rf" | {chosen} \g<0>", piece)

    try:
        template = _liquid.from_string(_PIECE.sub(rewrite, normal_html))
    except LiquidError as error:
        raise Refusal(_("A field or condition is not understood: %s.") % _describe(error)) from None
    lookups.prepare(template)
    has_tag_conditions = tag_conditions.prepare(template)
    comparisons.prepare(template, never_flags=PROFILE)
    render_budget.prepare(template)
    return _Compiled(template, required_data.Needs(template), has_tag_conditions)


def _describe(error: Exception) -> str:
    return str(error.message if isinstance(error, LiquidError) else error)[:200]
