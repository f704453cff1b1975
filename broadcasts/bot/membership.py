"""A person's blocking and unblocking of the bot."""

from broadcasts.bot import chats
from broadcasts.botapi.json_types import Json
from broadcasts.models import Update
from broadcasts.sending import leavers
from subscribers import consent
from subscribers.models import Reachability

OUT = ("kicked", "left")


def changed(update: Update, change: Json) -> None:
    is_out, cause = change["new_chat_member"]["status"] in OUT, chats.cause_of(update, change)
    if not (subscriber := chats.meet(update.bot, change, cause, joins=False)):
        return
    if is_out:
        leavers.lose(subscriber, Reachability.BLOCKED, cause)
    else:
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
