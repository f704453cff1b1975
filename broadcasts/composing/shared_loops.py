"""Fills in a loop over a run's data once, for all its readers who share a language and a zone."""

from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, TextIO

from liquid import RenderContext
from liquid.builtin.tags import for_tag
from liquid.output import LimitedStringIO

from broadcasts.composing import format_filters, lookups, markup, render_budget

SHARED = "$shared"  # its key among a message's values, which no field can be written like


class _Filled(NamedTuple):
    text: str
    steps: int


@dataclass
class Shared:
    """The work that is done already on one run's data, which must not change meanwhile."""

    # By loop and reader. None for a loop that reads something of the person.
    loops: dict[tuple[object, object], _Filled | None] = field(default_factory=dict)
    satisfied: set[tuple[str, ...]] = field(default_factory=set)  # templates that lack no data


class _IsPersonal(Exception):
    pass


class _Impersonal(dict[str, object]):
    def __missing__(self, name: str) -> NoReturn:
        raise _IsPersonal


class _Loop(for_tag.ForNode):
    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        assert isinstance(context, render_budget.Context)
        shared = context.globals.get(SHARED)
        if isinstance(shared, Shared) and not context.loops:
            key = self, context.globals.get(format_filters.READER)
            if key not in shared.loops:
                shared.loops[key] = self._for_anyone(context)
            if filled := shared.loops[key]:
                context.charge(filled.steps)
                return buffer.write(filled.text)
        return super().render_to_output(context, buffer)

    def _for_anyone(self, context: RenderContext) -> _Filled | None:
        names = context.globals.keys() & {lookups.DATA, format_filters.READER}
        values = _Impersonal({name: context.globals[name] for name in names})
        output, meter = LimitedStringIO(limit=markup.MOST_BYTES), render_budget.Meter()
        try:
            super().render_to_output(render_budget.Context(context.template, values, meter), output)
        except _IsPersonal:
            return None
        return _Filled(output.getvalue(), meter.steps)


class ForTag(for_tag.ForTag):
    node_class = _Loop
