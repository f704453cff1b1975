"""The line with which a message says how many items were cut from its data."""

from collections import Counter

from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import personalisation
from broadcasts.composing.required_data import for_any_item
from subscribers import languages

KEY = "$left_out"  # in the data, where no field can be written like it
ROOM = "." * 20  # for the line to be longer in a reader's language than in the message's


def counts_in(data: Json) -> Counter[str]:
    """The cuts by each list's name, such as `alerts.*.hosts`. Callers may put anything there."""
    if not isinstance(counts := data.get(KEY), dict):
        return Counter()
    return Counter({name: count for name, count in counts.items() if isinstance(count, int)})


def as_data(counts: Counter[str]) -> Json:
    return {KEY: dict(counts)} if counts else {}


def line(template: str, data: Json | None, language: str) -> str:
    """The line is empty unless this text shows a list that was cut."""
    if not data or KEY not in data:
        return ""
    lists = {".".join(for_any_item(name)) for name in personalisation.data_shown(template)}
    total = sum(count for name, count in counts_in(data).items() if name in lists)
    if not total:
        return ""
    with languages.speaking(language):
        return "\n" + _("… and %(count)s more") % {"count": total}
