"""A message as one recipient gets it. Sending, tests, previews and samples all come through here.

Nothing here uses the database, because it runs in the thread that talks to Telegram.
"""

from typing import NamedTuple

from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    button_templates,
    channel_notes,
    left_out,
    links,
    personalisation,
    render_budget,
    shared_loops,
    unsubscribe_button,
    utm,
)
from broadcasts.composing import data as message_data
from broadcasts.composing.message import Keyboard, Message
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber
from subscribers.recipients import Recipient


class Filled(NamedTuple):
    text: str
    buttons: Keyboard
    shown_text: str  # without the detours that count clicks


class Unsendable(Refusal):
    """A message that was filled in, but must not be sent. A preview still shows `filled`."""

    def __init__(self, problem: str, filled: Filled) -> None:
        super().__init__(problem)
        self.filled = filled


def fill(
    message: Message,
    variant: str,
    subscriber: Recipient | Subscriber,
    bot: Bot,
    data: Json | None = None,
    link_ids: dict[str, int] | None = None,
    *,
    chat_id: int | None = None,
    meter: render_budget.Meter | None = None,
    shared: shared_loops.Shared | None = None,
) -> Filled:
    """Fills in one message, without those that follow it.

    `link_ids` are the run's, by address. A test gives the `chat_id` that it really goes to.
    Those who get the same `data` may have one `shared` between them.
    """
    template, written = message.variants[variant]["text"], message.variants[variant]["buttons"]
    is_group = (chat_id or subscriber.chat_id) < 0
    if is_group:
        written = channel_notes.without_mini_apps(written)
    is_personal = bool(message.templates[variant])
    marked, buttons = template, written
    if is_personal:
        values = personalisation.values_of(subscriber, bot, data)
        values[shared_loops.SHARED] = shared
        marked = personalisation.render(
            links.marked(template) if link_ids else template, values, meter
        )
        marked += left_out.line(template, data, subscriber.language)
        buttons = button_templates.filled(written, values, meter)
        # Staff are warned of a subscriber's bad values before sending, but never see the data.
        if data and message.reads_data:
            marked = links.without_unusable(marked, message.kind.opens)
            written, buttons = button_templates.without_unusable(written, buttons)
        if message.utm:
            marked, buttons = utm.in_text(marked, message.utm), utm.in_buttons(buttons, message.utm)
    marked = message.kind.with_files(marked, data)
    text = links.unmarked(marked) if is_personal and link_ids else marked

    last_rows: Keyboard = []
    # A group gets no such button, because one member's tap would unsubscribe all the others.
    if message.unsubscribe_button and not is_group:
        who = subscriber.id or 0
        last_rows = [[unsubscribe_button.make(bot, who, subscriber.language)]]

    try:
        if is_personal and message.reads_data:
            _require_data(message, variant, data or {}, shared or shared_loops.Shared())
        if is_personal and written:
            button_templates.check(written, buttons)
        message.check(variant, text)
    except Refusal as problem:
        raise Unsendable(str(problem), Filled(text, buttons + last_rows, text)) from None
    if not link_ids:
        return Filled(text, buttons + last_rows, text)
    detours = links.Detours(link_ids, subscriber.id, message.kind.check_link_room)
    sent = detours.in_text(text, marked, template)
    return Filled(sent, detours.in_buttons(buttons, written) + last_rows, text)


def _require_data(message: Message, variant: str, data: Json, shared: shared_loops.Shared) -> None:
    if (templates := tuple(message.templates[variant])) not in shared.satisfied:
        message_data.require(message.alone, variant, data)
        shared.satisfied.add(templates)
