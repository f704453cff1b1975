"""The line with which a message says how many items were cut from its data."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import personalising
from broadcasts.composing.needs import EACH, Name
from subscribers import languages

KEY = "$left_out"  # in the data, where no field can be written like it
ROOM = "." * 20  # for the line to be longer in a reader's language than in the message's


def as_data(counts: Mapping[Name, int]) -> Json:
    return {KEY: {".".join(name): count for name, count in counts.items()}} if counts else {}


def line(template: str, data: Json | None, language: str) -> str:
    """Empty unless this text shows a list that was cut."""
    if not data or not isinstance(counts := data.get(KEY), dict):
        return ""
    names = personalising.data_names(template)
    lists = {".".join(name[:-1] if name[-1] == EACH else name) for name in names}
    total = sum(n for name, n in counts.items() if name in lists and isinstance(n, int))
    if not total:
        return ""
    with languages.speaking(language):
        return "\n" + _("… and %(count)s more") % {"count": total}
