"""How a message reads `data.order.total`: by keys and places alone, and in the end as text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from liquid import BoundTemplate, Environment, RenderContext
from liquid.ast import Node
from liquid.builtin.expressions import Path
from liquid.expression import Expression
from liquid.token import TOKEN_WORD

from broadcasts.composing import excerpts
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

# No field can be written like this, so the data never hides an attribute that is named `data`.
DATA = "$data"
ENDS = {"first": 0, "last": -1}

Step = str | int  # a key, or a place in a list

_WORD = re.compile(r"[^\W\d][\w-]*")
# What would end a key, or be changed on its way through HTML and editors, is written as in JSON.
_ESCAPED = re.compile(r'["“”„{}<>&=\\\0\ud800-\udfff]|[^\S ]')
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")


def prepare(template: BoundTemplate) -> None:
    """Points each `data.x` at the data, and leaves a bare `data` to the attribute."""
    found = [_steps(path) for node in nodes_in(template) for path in paths_of(node)]
    of_attribute = [["data"], ["data", "size"]] if ["data"] in found else []
    for steps in found:
        if steps[0] == "data" and steps not in of_attribute:
            steps[0] = DATA


def _steps(path: Path) -> list[Step | Path]:
    """Every key is written out, so that what a message reads is known without its data."""
    if path.token.kind != TOKEN_WORD or path.children():
        words = _("A field or condition is not understood: %s.")
        raise Refusal(words % (_("write a key like %s") % 'data["Full name"]'))
    for n, step in enumerate(path.path):
        if isinstance(step, str):
            path.path[n] = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), step)
    return path.path


def written(steps: Iterable[Step], root: str = "data") -> str:
    """The field that reads this value."""
    for step in steps:
        if isinstance(step, int):
            root += f"[{step}]"
        elif _WORD.fullmatch(step):
            root += f".{step}"
        else:
            root += '["{}"]'.format(_ESCAPED.sub(lambda sign: f"\\u{ord(sign[0]):04x}", step))
    return root


def add_filters(environment: Environment) -> None:
    """The filters `size` and `last` also tell of a whole list, though it was cut."""

    def add(name: str) -> None:
        usual = environment.filters[name]

        def of_whole(value: object) -> object:
            return part_of(value, name) if isinstance(value, excerpts.Excerpt) else usual(value)

        environment.add_filter(name, of_whole)

    add("size")
    add("last")


def nodes_in(template: BoundTemplate) -> Iterator[Node]:
    context, waiting = RenderContext(template), list(template.nodes)
    while waiting:
        node = waiting.pop()
        waiting += node.children(context)
        yield node


def paths_of(node: Node) -> list[Path]:
    """What the node itself reads, without the nodes inside it."""
    return [path for expression in node.expressions() for path in paths_in(expression)]


def paths_in(expression: Expression) -> Iterator[Path]:
    waiting = [expression]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Path):
            yield part
        else:
            waiting += reversed(list(part.children()))


def part_of(value: object, step: object) -> object:
    """A value's part, or None. Liquid's own rules would count an object's keys as `size`."""
    if isinstance(value, Mapping):
        return excerpts.opened(value.get(str(step)))
    if isinstance(value, excerpts.Excerpt) and str(step) in value.of_whole:
        return part_of(value.of_whole, step)
    if step == "size" and isinstance(value, str | list):
        return len(value)
    index = ENDS.get(step) if isinstance(step, str) else step
    if not isinstance(value, list) or not isinstance(index, int):
        return None
    least = 0 if isinstance(value, excerpts.Excerpt) else -len(value)  # its end is gone
    return excerpts.opened(value[index]) if least <= index < len(value) else None


def like_attribute(value: object) -> object:
    """Text, so that conditions and filters treat data as they treat attributes."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        # PostgreSQL does not keep how a number was written, so 1e3 and 1000.0 are 1000.
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    return None if value == "" else value


def printed(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        items = (like_attribute(item) for item in value)
        return ", ".join(item for item in items if isinstance(item, str))
    return "" if value is None or isinstance(value, Mapping | tuple) else str(value)
