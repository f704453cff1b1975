"""`{% if tags contains "sport" %}`, the one way in which a message can read a person's tags.

Tags are staff's own notes, so no message can print them.
"""

import re
from collections.abc import Iterator

from liquid import BoundTemplate
from liquid.builtin.expressions import Path, logical
from liquid.expression import Expression

from broadcasts.composing import liquid_syntax, lookups
from subscribers.models import Subscriber
from subscribers.recipients import Recipient

WORD = "tags"
TAGS = "$tags"  # no field can be written like this
EXAMPLE = '{% if tags contains "sport" %}'

_NAMED = re.compile(r"""(?<![\w.])tags\s+contains\s*(?:["“”„]([^"“”„]*)["“”„]|'([^']*)')""")


class Held:
    """A reader's tags. They are read only when a condition asks."""

    def __init__(self, reader: Subscriber | Recipient) -> None:
        self._reader = reader

    def include(self, wanted: object) -> bool:
        """Of a list, such as a feed item's categories, any one is enough."""
        given = map(lookups.like_attribute, wanted if isinstance(wanted, list) else [wanted])
        names = (name.strip().lower() for name in given if isinstance(name, str))
        return any(name in self._reader.tag_names for name in names)


class _Every(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True


def with_every_tag(stand_in: Subscriber) -> Subscriber:
    """For checks of the longest message that anyone could get."""
    stand_in.tag_names = _Every()
    return stand_in


def prepare(template: BoundTemplate) -> bool:
    """Points each such condition at the reader's tags. Returns whether there is one."""
    nodes = list(lookups.nodes_in(template))
    if any(name == WORD for node in nodes for name in node.block_scope()):
        return False  # it is the name of a loop's item
    found = [path for node in nodes for each in node.expressions() for path in _tested(each)]
    for path in found:
        path.path[0] = TAGS
    return bool(found)


def _tested(expression: Expression) -> Iterator[Path]:
    waiting = [expression]
    while waiting:
        part = waiting.pop()
        waiting += part.children()
        left = part.left if isinstance(part, logical.ContainsExpression) else None
        if isinstance(left, Path) and left.path == [WORD]:
            yield left


def names_in(text: str) -> set[str]:
    """The tags that a text names, in lower case. It may be a draft with faults."""
    pieces = (piece for piece in re.findall(liquid_syntax.PIECE, text) if piece.startswith("{%"))
    return {"".join(name).strip().lower() for piece in pieces for name in _NAMED.findall(piece)}
