"""How much room a text's fields and conditions may take, once they are filled in."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from django.db.models import F, Max, QuerySet
from django.db.models.functions import Length

from broadcasts.botapi.json_types import Json
from broadcasts.composing import liquid_syntax, lookups, markup, personalisation, tag_conditions
from subscribers import value_queries
from subscribers.errors import Refusal
from subscribers.models import Subscriber

# Telegram's longest name. People who join later may have longer values than anyone has yet.
_LEAST = 64


@dataclass
class Room:
    values: personalisation.Values = field(default_factory=dict)  # the longest of each

    def of(self, template: str) -> int:
        """The room for one field, or for one whole condition or loop."""
        branches = [[0]]  # for each open condition, the length of each branch so far
        for piece in re.split(f"(<[^>]*>|{liquid_syntax.PIECE})", template):
            role = liquid_syntax.role(piece) if piece.startswith("{%") else ""
            if role == "opens":
                branches.append([0])
            elif role == "branches":
                branches[-1].append(0)
            elif role == "closes":
                longest = max(branches.pop())
                branches[-1][-1] += longest
            elif piece.startswith("{{"):
                branches[-1][-1] += max(_LEAST, _filled(piece, self.values), _filled(piece, {}))
            else:
                branches[-1][-1] += _length(piece)
        return max(branches[0][0], _filled(template, self.values))  # a loop repeats its words


def among(people: QuerySet[Subscriber], texts: Iterable[str], example: Json) -> Room:
    names = sorted({name for text in texts for name in personalisation.variables(text)})
    columns = {
        name: F(name) if name in personalisation.PROFILE else value_queries.attribute(name)
        for name in names
        if name != "chat_id"
    }
    longest = people.aggregate(**{f"n{n}": Max(Length(c)) for n, c in enumerate(columns.values())})
    values = {name: "x" * (longest[f"n{n}"] or 1) for n, name in enumerate(columns)}
    every_tag = tag_conditions.Held(tag_conditions.with_every_tag(Subscriber()))
    return Room({**values, lookups.DATA: example, tag_conditions.TAGS: every_tag})


def _filled(template: str, values: personalisation.Values) -> int:
    with suppress(Refusal):  # such as a sum, which needs a number
        return _length(personalisation.render(template, values))
    return 0


def _length(normal: str) -> int:
    """With the spaces at its ends, which count in the middle of a text."""
    return len(markup.plain_text(f".{normal}.")) - 2
