"""Makes a message's conditions and sums read values as a segment does.

Every value is text. By itself, Liquid would find "90" more than "100", and "FALSE" true.
"""

import operator
from collections.abc import Callable, Collection

from liquid import BoundTemplate, Environment, RenderContext
from liquid.builtin.expressions import Path, logical
from liquid.builtin.tags.case_tag import CaseNode, MultiExpressionBlockNode
from liquid.expression import Expression

from broadcasts.composing import lookups, tag_conditions
from subscribers import values

_SUMS = ("plus", "minus", "times", "divided_by", "round", "floor", "ceil", "abs")
# Each is given -1, 0 or 1, as the left side is less, the same or more, and then 0.
_ORDERS: dict[type[Expression], Callable[[int, int], bool]] = {
    logical.LtExpression: operator.lt,
    logical.LeExpression: operator.le,
    logical.GtExpression: operator.gt,
    logical.GeExpression: operator.ge,
}


def add_filters(environment: Environment) -> None:
    for name in _SUMS:
        environment.add_filter(name, _with_numbers(environment.filters[name]))


def prepare(template: BoundTemplate, never_flags: Collection[str]) -> None:
    """`never_flags` names the fields whose "no" is a word: a surname, or Norwegian."""
    for node in lookups.nodes_in(template):
        for expression in node.expressions():
            if isinstance(expression, logical.BooleanExpression):
                expression.expression = _condition(expression.expression, never_flags)
        if isinstance(node, CaseNode):
            for block in node.blocks:
                if isinstance(block, MultiExpressionBlockNode):
                    block.expression = _When(block.expression, node.expression)  # type: ignore[assignment]


def _condition(written: Expression, never_flags: Collection[str]) -> Expression:
    if isinstance(written, logical.LogicalAndExpression | logical.LogicalOrExpression):
        written.left = _condition(written.left, never_flags)
        written.right = _condition(written.right, never_flags)
        return written
    if isinstance(written, Path):
        return written if str(written) in never_flags else _Flag(written)
    return _Comparison(written) if len(list(written.children())) == 2 else written


class _Replacing(Expression):
    def __init__(self, written: Expression) -> None:
        super().__init__(written.token)
        self._written = written

    def children(self) -> list[Expression]:
        return [self._written]

    async def evaluate_async(self, context: RenderContext) -> object:
        return self.evaluate(context)


class _Flag(_Replacing):
    def evaluate(self, context: RenderContext) -> object:
        value = self._written.evaluate(context)
        if isinstance(value, list | dict):
            return bool(value)
        return False if isinstance(value, str) and values.is_no(value) else value


class _Comparison(_Replacing):
    def evaluate(self, context: RenderContext) -> object:
        sides = [side.evaluate(context) for side in self._written.children()]
        if isinstance(sides[0], tag_conditions.Held):
            return sides[0].include(sides[1])
        left, right = map(_text, sides)
        if any(isinstance(side, list | dict) and side for side in sides):
            if isinstance(self._written, logical.ContainsExpression):
                return _is_among(right, sides[0])
            return isinstance(self._written, logical.NeExpression)
        if holds := _ORDERS.get(type(self._written)):
            order = None if left is None or right is None else _order(left, right)
            return order is not None and holds(order, 0)
        if isinstance(self._written, logical.ContainsExpression):
            return bool(left and right and values.folded(right) in values.folded(left))
        # A missing value is the same as `blank`, `empty` and `nil`, and as nothing else.
        are_same = left is right if left is None or right is None else values.same(left, right)
        return are_same == isinstance(self._written, logical.EqExpression)


class _When(_Replacing):
    """Liquid shows the block once for each value that matches, so other spellings count as one."""

    def __init__(self, written: Expression, subject: Expression) -> None:
        super().__init__(written)
        self._subject = subject

    def evaluate(self, context: RenderContext) -> object:
        exact = self._written.evaluate(context)
        subject = _text(self._subject.evaluate(context))
        if subject is None or (isinstance(exact, list) and any(exact)):
            return exact
        offered = (_text(option.evaluate(context)) for option in self._written.children())
        return [any(text is not None and values.same(subject, text) for text in offered)]


def _text(value: object) -> str | None:
    return str(value) if isinstance(value, str | int | float) and value != "" else None


def _is_among(wanted: str | None, items: object) -> bool:
    if wanted is None or not isinstance(items, list):
        return False
    texts = (_text(lookups.like_attribute(item)) for item in items)
    return any(text is not None and values.same(text, wanted) for text in texts)


def _order(left: str, right: str) -> int | None:
    """The order of two values. There is none if only one of them is a number, or a day."""
    first, second = values.amount(left), values.amount(right)
    if first is not None and second is not None:
        return (first > second) - (first < second)
    if first is not None or second is not None:
        return None
    if bool(values.day(left)) != bool(values.day(right)):
        return None
    left, right = (values.day(text) or values.folded(text) for text in (left, right))
    return (left > right) - (left < right)


def _with_numbers(function: Callable[..., object]) -> Callable[..., object]:
    def call(*given: object) -> object:
        return function(*map(_plain_number, given))

    return call


def _plain_number(value: object) -> object:
    """Liquid reads 250.5 and 1200 by itself, and would take 250,5 and 1 200 for zero."""
    if not isinstance(value, str) or value.lstrip("-+").replace(".", "", 1).isdecimal():
        return value
    number = values.amount(value)
    if number is None:
        return value
    return int(number) if number.is_integer() else number
