"""Goes through an automation's steps in a member of staff's own chat, with the waits cut short."""

import time
from collections.abc import Iterator

from broadcasts.composing import examples, versions
from broadcasts.composing.message import Message
from broadcasts.features.automations import checks, step_kinds, summaries
from broadcasts.models import Automation, Campaign
from broadcasts.sending import single_posts
from subscribers.errors import Refusal
from subscribers.models import Subscriber

_PAUSE_SECONDS = 1  # which also keeps to Telegram's limit for one chat


def run(automation: Automation, chat_id: int) -> Iterator[str]:
    """What happened at each step. It sends the drafts, as tests do, and changes no tag."""
    reader = automation.bot.subscribers.filter(chat_id=chat_id).first()
    reader = reader or Subscriber(chat_id=chat_id)
    has_sent = False

    def send(campaign: Campaign) -> None:
        nonlocal has_sent
        if has_sent:
            time.sleep(_PAUSE_SECONDS)
        _send(campaign, chat_id, reader)
        has_sent = True

    for number, step in enumerate(automation.live_steps, 1):
        with checks.naming_step(number):
            result = step_kinds.of(step).try_out(step, send)
        yield f"{number}. {summaries.step(step)}: {result}"


def _send(campaign: Campaign, chat_id: int, reader: Subscriber) -> None:
    message, example = Message.of(versions.draft(campaign)), campaign.example_data
    if lacking := examples.what_to_add(message, message.variant_for(reader.language), example):
        raise Refusal(lacking)
    single_posts.send(campaign.bot, message, chat_id, reader, example)
