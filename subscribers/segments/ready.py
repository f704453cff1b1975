"""The segments that most bots want, for staff to start from."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from subscribers.audiences import Condition
from subscribers.labels import Label


class Ready(NamedTuple):
    name: Label
    description: Label
    conditions: list[Condition]


def _active(operator: str, days: str) -> Condition:
    return {"field": "activity", "name": "any", "operator": operator, "value": days}


SEGMENTS = {
    "active": Ready(
        _("Active"),
        _("Clicked, answered or wrote in the last 30 days."),
        [_active("within", "30")],
    ),
    "slipping": Ready(
        _("Slipping away"),
        _("Last did so between 30 and 90 days ago."),
        [_active("within", "90"), _active("not_within", "30")],
    ),
    "inactive": Ready(
        _("Inactive"),
        _("Has not done so for 90 days, and joined before that."),
        [_active("not_within", "90"), {"field": "joined", "operator": "earlier", "value": "90"}],
    ),
}
