"""A tap on an answer button, which counts only if the ledger shows that it was sent there."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from broadcasts.bot import chats, replies
from broadcasts.composing import questions
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.composing.questions import Choice
from broadcasts.features.questions import answer_store
from broadcasts.features.questions.answer_store import Given, Sent
from broadcasts.models import Delivery, Run, Update

_State = Delivery.State
_COUNTED = "✓"  # it needs no translation


class _Named(NamedTuple):
    """The delivery that a button names."""

    delivery: Sent
    current_chat_id: int | None
    parent_id: int | None
    is_amended: bool


def is_one(update: Update) -> bool:
    query = (update.payload or {}).get("callback_query")
    return isinstance(query, dict) and str(query.get("data")).startswith(questions.CALLBACK)


def tapped(updates: Sequence[Update]) -> None:
    """Handles the taps of one bot, in their order."""
    bot = updates[0].bot
    queries = {update: (update.payload or {})["callback_query"] for update in updates}
    buttons = {update: questions.read_callback(query["data"]) for update, query in queries.items()}
    ledger = _look_up(bot.pk, {button[0] for button in buttons.values() if button})
    shown, true_taps = {}, []
    for update, query in queries.items():
        delivery_id, key = buttons[update] or (None, "")
        chat_id = chats.tapped_in(query)
        if delivery_id == 0:  # a test, of which nothing is stored
            shown[update] = _COUNTED
        elif delivery_id in ledger:
            copies = _copies(ledger[delivery_id], chat_id)
            if choice := _on_show(copies).get(key):
                person, tap_id = query["from"], str(query["id"])[:64]
                true_taps.append(
                    Given(update, copies[0], choice.question, person, [choice], tap_id)
                )
    for given in answer_store.record(bot, true_taps):
        label = given.chosen[0].label
        shown[given.update] = _COUNTED if has_liquid(label) else f"{_COUNTED} {label}"
    calls = []
    for update, query in queries.items():
        words = {"text": shown[update]} if update in shown else {}
        calls.append((query["from"]["id"], {"callback_query_id": query["id"], **words}))
    replies.queue_all(bot, "answerCallbackQuery", calls)


def _look_up(bot_id: int, ids: set[int]) -> dict[int, _Named]:
    # The state is checked here, so that the database goes by the ids alone.
    rows = Delivery.objects.filter(pk__in=ids, run__bot=bot_id)
    has_children = Exists(Run.objects.filter(parent=OuterRef("run")))
    found = rows.values_list("subscriber__chat_id", "run__parent", has_children, *Sent._fields)
    named = (_Named(Sent(*row[3:]), *row[:3]) for row in found)
    return {each.delivery.id: each for each in named if each.delivery.parts_out}


def _copies(found: _Named, chat_id: int) -> list[Sent]:
    """The delivery that brought the message, and then those of its corrections."""
    named, current_chat_id, parent_id, is_amended = found
    # A group has a new id once it is a supergroup.
    if chat_id not in (named.chat_id, current_chat_id) or not named.version_id:
        return []
    if not parent_id and not is_amended:
        return [named]

    first_id = parent_id or named.run_id
    kinds = dict(Run.objects.filter(parent=first_id).values_list("pk", "kind"))
    # Of two groups that were merged, one delivery may be left with no subscriber.
    whose = {"subscriber": named.subscriber_id} if named.subscriber_id else {"chat_id": chat_id}
    rows = answer_store.sent(run__in=[first_id, *kinds], direct=named.direct_id, **whose)
    copies = [copy for copy in rows if copy.parts_out]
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
        for choice in answer_store.offered(copy):
            if not choice.is_vote and choice.part < copies[0].parts_out:
                shown[choice.key] = choice
    return shown
