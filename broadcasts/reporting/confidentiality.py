"""A service message may hold a login code, so reading its data or text takes a right of its own."""

from broadcasts.models import Delivery, Reason, Run
from broadcasts.team.actors import Actor

RIGHT = "broadcasts.view_service"
# With any other reason, the detail can quote the message, such as the address of a button.
_ABOUT_THE_CHAT = (
    Reason.BLOCKED,
    Reason.KICKED,
    Reason.DEACTIVATED,
    Reason.CHAT_NOT_FOUND,
    Reason.NEVER_STARTED,
    Reason.NO_RIGHTS,
    Reason.THROTTLED,
    Reason.NO_RESPONSE,
)


def is_hidden(run: Run, reader: Actor | None) -> bool:
    """Corrections share their run's rules. Staff's replies are sent as service messages too."""
    if reader and reader.may(RIGHT):
        return False
    return bool(run.version.rules.get("service")) and not run.campaign.built_in


def harmless_detail(reason: str, detail: str) -> str:
    return detail if reason in _ABOUT_THE_CHAT else ""


def conceal(delivery: Delivery, reader: Actor) -> bool:
    """Blanks, in memory, what the reader may not see. Returns whether it had to."""
    if not (delivery.direct_id and is_hidden(delivery.run, reader)):
        return False
    delivery.text, delivery.detail = "", harmless_detail(delivery.reason, delivery.detail)
    return True
