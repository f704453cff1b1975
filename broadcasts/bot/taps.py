"""A tap on an answer button, which counts only if the ledger shows that it was sent there."""

from django.db.models import Exists, OuterRef

from broadcasts.bot import answering, replies
from broadcasts.bot.answering import Sent
from broadcasts.botapi.json_types import Json
from broadcasts.composing import questions
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.composing.questions import Choice
from broadcasts.models import Delivery, Run, Update

_State = Delivery.State
_MAY_HAVE_ARRIVED = (_State.SENT, _State.SENDING, _State.UNKNOWN)
_COUNTED = "✓"  # it needs no translation


def tapped(update: Update, query: Json) -> None:
    shown = {"text": words} if (words := _count(update, query)) else {}
    person = query["from"]["id"]
    replies.queue(update.bot, person, "answerCallbackQuery", callback_query_id=query["id"], **shown)


def _count(update: Update, query: Json) -> str:
    """Returns what the person is shown."""
    chat_id = query.get("message", {}).get("chat", {}).get("id")
    if not chat_id or not (named := questions.read_callback(query["data"])):
        return ""
    delivery_id, key = named
    if not delivery_id:  # a test, of which nothing is stored
        return _COUNTED
    if not (copies := _copies(update.bot_id, delivery_id, chat_id)):
        return ""
    if not (choice := _on_show(copies).get(key)):
        return ""
    original, tap_id = copies[0], str(query["id"])[:64]
    if not answering.record(update, original, choice.question, query["from"], [choice], tap_id):
        return ""
    return _COUNTED if has_liquid(choice.label) else f"{_COUNTED} {choice.label}"


def _copies(bot_id: int, delivery_id: int, chat_id: int) -> list[Sent]:
    """The delivery that brought the message, and then those of its corrections."""
    rows = Delivery.objects.filter(pk=delivery_id, run__bot=bot_id, state__in=_MAY_HAVE_ARRIVED)
    has_children = Exists(Run.objects.filter(parent=OuterRef("run")))
    more = ("subscriber__chat_id", "run__parent", has_children)
    if not (found := list(rows.values_list(*more, *Sent._fields))):
        return []
    current_chat_id, parent_id, is_amended, *columns = found[0]
    named = Sent(*columns)
    # A group has a new id once it is a supergroup.
    if chat_id not in (named.chat_id, current_chat_id) or not named.version_id:
        return []
    if not parent_id and not is_amended:
        return [named]

    first_id = parent_id or named.run_id
    kinds = dict(Run.objects.filter(parent=first_id).values_list("pk", "kind"))
    # Of two groups that were merged, one delivery may be left with no subscriber.
    whose = {"subscriber": named.subscriber_id} if named.subscriber_id else {"chat_id": chat_id}
    copies = answering.sent(
        run__in=[first_id, *kinds], direct=named.direct_id, state__in=_MAY_HAVE_ARRIVED, **whose
    )
    recalls = [copy for copy in copies if kinds.get(copy.run_id) == Run.Kind.RECALL]
    if not copies or copies[0].run_id != first_id or any(r.state == _State.SENT for r in recalls):
        return []
    return [copy for copy in copies if copy not in recalls]


def _on_show(copies: list[Sent]) -> dict[str, Choice]:
    """A correction that surely arrived has replaced the buttons before it."""
    shown: dict[str, Choice] = {}
    for copy in copies:
        if copy.state == _State.SENT:
            shown = {}
        for choice in answering.offered(copy.version_id, copy.variant):
            if choice.question == questions.BUTTONS:
                shown[choice.key] = choice
    return shown
