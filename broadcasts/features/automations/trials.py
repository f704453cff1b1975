"""Goes through an automation's steps in a member of staff's own chat, with the waits cut short."""

import time
from collections.abc import Iterator

from broadcasts.composing import examples, versions
from broadcasts.composing.message import Message
from broadcasts.features.automations import summaries
from broadcasts.models import Automation, Campaign, Step
from broadcasts.sending import single
from subscribers.errors import Refusal
from subscribers.models import Subscriber
from subscribers.phrases import gettext as _

_PAUSE_SECONDS = 1  # which also keeps to Telegram's limit for one chat


def on_chat(automation: Automation, chat_id: int) -> Iterator[str]:
    """What happened at each step. It sends the drafts, as tests do, and changes no tag."""
    reader = automation.bot.subscribers.filter(chat_id=chat_id).first()
    reader = reader or Subscriber(chat_id=chat_id)
    has_sent = False
    for number, step in enumerate(automation.live_steps, 1):
        result = _("cut short") if step.kind == Step.Kind.WAIT else _("left out of a trial")
        if step.campaign:
            if has_sent:
                time.sleep(_PAUSE_SECONDS)
            try:
                _send(step.campaign, chat_id, reader)
            except Refusal as problem:
                words = _("Step %(number)d: %(problem)s")
                raise Refusal(words % {"number": number, "problem": problem}) from None
            has_sent, result = True, _("sent")
        yield f"{number}. {summaries.step(step)}: {result}"


def _send(campaign: Campaign, chat_id: int, reader: Subscriber) -> None:
    message, example = Message.of(versions.draft(campaign)), campaign.example_data
    if lacking := examples.what_to_add(message, message.variant_for(reader.language), example):
        raise Refusal(lacking)
    single.send(campaign.bot, message, chat_id, reader, example)
