"""How a message reads `data.order.total`: by keys and places alone, and in the end as text."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from liquid import BoundTemplate, RenderContext
from liquid.builtin.expressions import Path
from liquid.expression import Expression

# No field can be written like this, so the data never hides an attribute that is named `data`.
DATA = "$data"


def prepare(template: BoundTemplate) -> None:
    """Points each `data.x` at the data, and leaves a bare `data` to the attribute."""
    context, waiting, found = RenderContext(template), list(template.nodes), []
    while waiting:
        node = waiting.pop()
        waiting += node.children(context)
        for expression in node.expressions():
            found += [path.path for path in paths_in(expression) if path.path[0] == "data"]
    of_attribute = [["data"], ["data", "size"]] if ["data"] in found else []
    for segments in found:
        if segments not in of_attribute:
            segments[0] = DATA


def paths_in(expression: Expression) -> Iterator[Path]:
    waiting = [expression]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Path):
            yield part
        else:
            waiting += reversed(list(part.children()))


def part_of(value: object, name: object) -> object:
    """None if it has no such part. Liquid's own rules would count an object's keys as `size`."""
    if isinstance(value, Mapping):
        return value.get(name)
    if name == "size" and isinstance(value, str | list):
        return len(value)
    if isinstance(value, list) and value and name in ("first", "last"):
        return value[0 if name == "first" else -1]
    return None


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
