"""What a template reads from its data, and which of that some given data lacks.

A condition on the data alone is worked out, so a branch that is not taken needs nothing.
One that depends on the recipient could go either way, so all its branches count.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from liquid import BoundTemplate
from liquid.ast import Node
from liquid.builtin.expressions import FilteredExpression, LoopExpression, Path
from liquid.builtin.expressions.primitive import IntegerLiteral
from liquid.builtin.output import OutputNode
from liquid.builtin.tags.case_tag import CaseNode, MultiExpressionBlockNode
from liquid.builtin.tags.for_tag import ForNode
from liquid.builtin.tags.if_tag import IfNode
from liquid.builtin.tags.unless_tag import UnlessNode
from liquid.expression import Expression

from broadcasts.botapi.json_types import Json
from broadcasts.composing import lookups, render_budget
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

Name = tuple[lookups.Step, ...]  # what follows `data`, such as ("lines", EACH, "price")
EACH = "*"
AS_ADDRESS = "as_address"  # the last filter of a field that begins an address

_TAKE_LISTS = ("size", *lookups.ENDS)


def is_item(step: lookups.Step) -> bool:
    return step == EACH or step in lookups.ENDS or isinstance(step, int)


def for_any_item(name: Name) -> tuple[str, ...]:
    """The same for `lines[0].price`, `lines.last.price` and a loop's `line.price`."""
    return tuple(EACH if is_item(step) else str(step) for step in name)


@dataclass
class Gaps:
    missing: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)  # missing, but each costs only a link
    not_lists: list[str] = field(default_factory=list)
    not_plain: list[str] = field(default_factory=list)


class _Field(NamedTuple):
    path: Path
    name: Name
    is_needed: bool
    is_printed: bool = False
    is_address: bool = False


class _Loop(NamedTuple):
    over: _Field
    node: ForNode
    body: "list[_Step]"
    otherwise: "list[_Step]"


class _Branch(NamedTuple):
    test: Expression | None  # None for `else`
    is_decided: bool  # by the data alone
    taken_if: bool
    cost: int  # of the test, in steps
    body: "list[_Step]"


class _Choice(NamedTuple):
    branches: list[_Branch]
    takes_several: bool


_Step = _Field | _Loop | _Choice


class _Scope(NamedTuple):
    roots: dict[object, Name]  # the data itself, and the item of each open loop
    mentioned: frozenset[Name] = frozenset()  # by the conditions around it, with what holds them
    open_ended: frozenset[Name] = frozenset()  # by those that the data alone does not decide

    def name_of(self, path: Path) -> Name | None:
        root = self.roots.get(path.path[0])
        steps = (step for step in path.path[1:] if not isinstance(step, Path))
        return None if root is None else (*root, *steps)

    def excuses(self, name: Name) -> bool:
        return name in self.mentioned or not self.open_ended.isdisjoint(_with_holders(name))


class Needs:
    def __init__(self, template: BoundTemplate) -> None:
        self._template = template
        self.names: dict[Name, None] = {}  # in the order of the text
        self.shown: set[Name] = set()  # printed or looped over, and not only tested or counted
        self.loops: list[tuple[Name, int | None]] = []  # each one's list, and its limit
        self._steps = self._read(template.nodes, _Scope({lookups.DATA: ()}))

    def find_gaps(self, data: Json, gaps: Gaps) -> None:
        if self.names:
            context = render_budget.Context(
                self._template, {lookups.DATA: data}, render_budget.Meter()
            )
            _follow(self._steps, context, (), gaps)

    def _read(self, nodes: Iterable[Node], scope: _Scope) -> list[_Step]:
        steps: list[_Step] = []
        for node in nodes:
            if isinstance(node, OutputNode) and isinstance(node.expression, FilteredExpression):
                steps += self._fields(node.expression, scope)
            elif isinstance(node, ForNode):
                steps.append(self._loop(node, scope))
            elif isinstance(node, IfNode | UnlessNode | CaseNode):
                choice = self._choice(node, scope)
                steps += [choice] if any(branch.body for branch in choice.branches) else []
        return steps

    def _fields(self, output: FilteredExpression, scope: _Scope) -> Iterator[_Field]:
        filters = [each.name for each in output.filters or []]
        for path in lookups.paths_in(output):
            if name := scope.name_of(path):
                self.names[name] = None
                is_needed = "default" not in filters and not scope.excuses(name)
                is_printed = filters[0] not in _TAKE_LISTS
                self.shown |= {name} if is_printed else set()
                yield _Field(path, name, is_needed, is_printed, filters[-1] == AS_ADDRESS)

    def _loop(self, node: ForNode, scope: _Scope) -> _Loop:
        path, limit = node.expression.iterable, _limit(node.expression)
        if not isinstance(path, Path) or not (name := scope.name_of(path)):
            raise Refusal(_("A loop can only go over a list in the data, such as data.lines."))
        self.names[(*name, EACH)] = None
        self.shown.add(name)
        self.loops.append((name, limit))
        inner = scope._replace(roots=scope.roots | {node.expression.identifier: (*name, EACH)})
        return _Loop(
            _Field(path, name, not node.default and not scope.excuses(name)),
            node,
            self._read(node.block.nodes, inner),
            self._read(node.default.nodes if node.default else [], scope),
        )

    def _choice(self, node: IfNode | UnlessNode | CaseNode, scope: _Scope) -> _Choice:
        subject = list(lookups.paths_in(node.expression)) if isinstance(node, CaseNode) else []
        branches: list[_Branch] = []
        for test, nodes in _branches(node):
            found = [scope.name_of(path) for path in [*subject, *_paths(test)]]
            names, is_decided = tuple(filter(None, found)), all(found)
            self.names.update(dict.fromkeys(names))
            mentioned = scope.mentioned.union(*map(_with_holders, names))
            scope = _Scope(
                scope.roots, mentioned, scope.open_ended.union(() if is_decided else names)
            )
            taken_if = bool(branches) or not isinstance(node, UnlessNode)
            cost = render_budget.operands([test]) if test else 0
            branches.append(_Branch(test, is_decided, taken_if, cost, self._read(nodes, scope)))
        return _Choice(branches, takes_several=isinstance(node, CaseNode))


def _limit(loop: LoopExpression) -> int | None:
    """Refuses any other option, because a list is cut at its end."""
    limit = loop.limit.value if isinstance(loop.limit, IntegerLiteral) else 0
    has_options = loop.offset or loop.cols or loop.reversed or (loop.limit and limit < 1)
    if has_options or loop.identifier in ("data", "forloop"):
        advice = _("write a loop like %s") % "{% for line in data.lines limit: 20 %}"
        raise Refusal(_("A field or condition is not understood: %s.") % advice)
    return limit or None


def _with_holders(name: Name) -> list[Name]:
    return [name[: n + 1] for n in range(len(name))]


def _paths(test: Expression | None) -> Iterable[Path]:
    return lookups.paths_in(test) if test else ()


def _branches(node: IfNode | UnlessNode | CaseNode) -> list[tuple[Expression | None, list[Node]]]:
    if isinstance(node, CaseNode):
        return [
            (each.expression, each.block.nodes)
            if isinstance(each, MultiExpressionBlockNode)
            else (None, each.nodes)
            for each in node.blocks
        ]
    return [
        (node.condition, node.consequence.nodes),
        *((each.expression, each.block.nodes) for each in node.alternatives),
        (None, node.default.nodes if node.default else []),
    ]


_Places = tuple[tuple[Name, int], ...]  # the list of each open loop, and its item's index


def _follow(
    steps: list[_Step], context: render_budget.Context, places: _Places, gaps: Gaps
) -> None:
    context.charge(1 + len(steps))
    for step in steps:
        if isinstance(step, _Choice):
            for body in _taken(step, context):
                _follow(body, context, places, gaps)
        elif isinstance(step, _Loop):
            _follow_loop(step, context, places, gaps)
        else:
            value = _value(step, context, places, gaps)
            if step.is_printed and not _is_plain(value, context):
                gaps.not_plain.append(_at(step.name, places))


def _follow_loop(loop: _Loop, context: render_budget.Context, places: _Places, gaps: Gaps) -> None:
    context.charge(render_budget.STEPS_TO_LOOP)
    items = _value(loop.over, context, places, gaps)
    if not isinstance(items, list | None):
        gaps.not_lists.append(_at(loop.over.name, places))
    elif not items:
        _follow(loop.otherwise, context, places, gaps)
    else:
        shown, _count = loop.node.expression.evaluate(context)
        current: dict[str, object] = {}
        with context.extend(current):
            for index, item in enumerate(shown):
                current[loop.node.expression.identifier] = item
                _follow(loop.body, context, (*places, (loop.over.name, index)), gaps)


def _taken(choice: _Choice, context: render_budget.Context) -> Iterator[list[_Step]]:
    is_settled = False
    for branch in choice.branches:
        if is_settled and not (choice.takes_several and branch.test):
            continue
        context.charge(branch.cost)
        if branch.test and branch.is_decided:
            result = branch.test.evaluate(context)
            if (any(result) if isinstance(result, list) else bool(result)) != branch.taken_if:
                continue
            is_settled = True
        yield branch.body


def _value(used: _Field, context: render_budget.Context, places: _Places, gaps: Gaps) -> object:
    value = context.as_given(used.path.path)
    if value is None and used.is_needed:
        (gaps.addresses if used.is_address else gaps.missing).append(_at(used.name, places))
    return value


def _is_plain(value: object, context: render_budget.Context) -> bool:
    context.charge_for(value)
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, dict | list) for item in items)


def _at(name: Name, places: _Places) -> str:
    indexes, path = dict(places), "data"
    for n, step in enumerate(name):
        is_in_loop = step == EACH and name[:n] in indexes
        path = f"{path}.{indexes[name[:n]]}" if is_in_loop else lookups.written([step], path)
    return path
