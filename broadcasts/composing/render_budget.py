"""Counts the steps of filling in a message, and stops one that takes too many.

A block pays for its contents each time it is entered, so whatever repeats it pays again.
A filter pays for the size of what it is given.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TextIO

from liquid import BoundTemplate, RenderContext
from liquid.ast import BlockNode, Node
from liquid.builtin.tags.for_tag import ForNode
from liquid.expression import Expression
from liquid.output import LimitedStringIO
from liquid.token import Token
from liquid.undefined import UNDEFINED

from broadcasts.composing import excerpts, format_filters, lookups, markup
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST_STEPS = 2000
STEPS_TO_LOOP = 2
_CHARACTERS_PER_STEP = 100
_ITEMS_PER_STEP = 3
_STEPS_TO_FORMAT = 3
_NO_TOKEN = Token("", "", 0, "")


class TooCostly(Refusal):
    """Filling in the message with these values takes too many steps."""


@dataclass
class Meter:
    steps: int = 0


def prepare(template: BoundTemplate) -> None:
    _add_charges(template.nodes, RenderContext(template))


def render(template: BoundTemplate, values: Mapping[str, object], meter: Meter) -> str:
    output = LimitedStringIO(limit=markup.MOST_BYTES)
    template.render_with_context(Context(template, values, meter), output)
    return output.getvalue()


class Context(RenderContext):
    def __init__(self, template: BoundTemplate, values: Mapping[str, object], meter: Meter) -> None:
        super().__init__(template, globals=values)
        self._meter, self._last_step = meter, meter.steps + MOST_STEPS

    def charge(self, steps: int) -> None:
        self._meter.steps += steps
        if self._meter.steps > self._last_step:
            raise TooCostly(
                _("Its fields and conditions take more than %d steps to fill in.") % MOST_STEPS
            )

    def charge_for(self, value: object) -> None:
        """A value can be long, and a condition reads all of it."""
        if isinstance(value, list | dict):
            self.charge(len(value) // _ITEMS_PER_STEP + len(str(value)) // _CHARACTERS_PER_STEP)
        elif isinstance(value, str):
            self.charge(len(value) // _CHARACTERS_PER_STEP)

    def as_given(self, path: Sequence[object]) -> object:
        value = self.scope.get(str(path[0]))
        if path[0] != lookups.DATA:
            value = excerpts.opened(value)  # a loop's item may be a list too
        for name in path[1:]:
            value = lookups.part_of(value, name)
        return value

    def get(
        self, path: list[object], *, token: Token | None, default: object = UNDEFINED
    ) -> object:
        if len(path) == 1 and path[0] in self.globals and not self.loops:
            value = self.globals[str(path[0])]
        elif (value := lookups.like_attribute(self.as_given(path))) is None:
            return self.env.undefined(str(path[0]), token=token)
        self.charge_for(value)
        return value

    def filter(self, name: str, token: Token | None) -> Callable[..., object]:
        function = super().filter(name, token)
        least = _STEPS_TO_FORMAT if name in format_filters.FILTERS else 1

        def charged(*values: object, **options: object) -> object:
            self.charge(least + sum(map(_size, values)) // _CHARACTERS_PER_STEP)
            return function(*values, **options)

        return charged


class _Charge(Node):
    def __init__(self, steps: int) -> None:
        super().__init__(_NO_TOKEN)
        self._steps = steps

    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        assert isinstance(context, Context)
        context.charge(self._steps)
        return 0


def _add_charges(block: list[Node], context: RenderContext) -> None:
    steps, waiting = 1, list(block)
    while waiting:
        node = waiting.pop()
        if isinstance(node, BlockNode):
            _add_charges(node.nodes, context)
            steps += 1
        else:
            steps += max(1, operands(list(node.expressions())))
            steps += STEPS_TO_LOOP if isinstance(node, ForNode) else 0
            waiting += node.children(context)
    block.insert(0, _Charge(steps))


def operands(expressions: list[Expression]) -> int:
    count = 0
    while expressions:
        if children := list(expressions.pop().children()):
            expressions += children
        else:
            count += 1
    return count


def _size(value: object) -> int:
    if isinstance(value, str):
        return len(value)
    if isinstance(value, int):
        return value.bit_length()
    if isinstance(value, list):
        return 5 * len(value) + sum(map(_size, value))
    return 0
