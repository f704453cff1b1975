"""What a message cannot do in a group or channel."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from broadcasts.composing import personalisation
from broadcasts.composing.message import Keyboard, Message
from subscribers.models import IS_CHAT, ChatType, Subscriber

_NAMES = {"first_name", "last_name", "username"}
_CANNOT_PIN = Q(last_check__can_pin=False, last_check__heard_at__isnull=False)
_MOST_NAMED = 5


def without_mini_apps(rows: Keyboard) -> Keyboard:
    """Telegram refuses a whole message that has one, except in a private chat."""
    kept = ([button for button in row if "web_app" not in button] for row in rows)
    return list(filter(None, kept))


def about(message: Message, recipients: QuerySet[Subscriber]) -> list[str]:
    chats = recipients.filter(IS_CHAT)
    return list(_notes(message, chats)) if chats.exists() else []


def _notes(message: Message, chats: QuerySet[Subscriber]) -> Iterator[str]:
    every = list(message.each())
    templates = message.templates_in(*message.variants)
    if any(_NAMES & personalisation.variables(template) for template in templates):
        yield _("A group or channel has no first name: its title takes that place, for everyone.")
    if any(each.unsubscribe_button for each in every):
        yield _("The unsubscribe button is left out in groups and channels.")
    keyboards = (variant["buttons"] for each in every for variant in each.variants.values())
    if any("web_app" in button for rows in keyboards for row in rows for button in row):
        yield _("A Mini App button does not work in groups and channels, and is left out there.")
    if len(message.variants) > 1:
        yield _("All members of a group or channel get one language, which is set on its page.")
    if message.track_clicks:
        yield _("All clicks in one group or channel count as one recipient's.")
    if message.arms:
        yield _("Groups and channels take no part in an A/B test, and get its winner.")
    if chats.filter(chat_type=ChatType.CHANNEL).exists():
        if any(each.poll for each in every):
            yield _("A poll in a channel is anonymous, so its votes name nobody and give no tags.")
        if any("<tg-emoji" in v["text"] for each in every for v in each.variants.values()):
            yield _("Custom emoji show in a channel only if the bot has a Fragment username.")
    if message.pin and (unable := chats.filter(_CANNOT_PIN)):
        yield _("The bot may not pin messages in: %s.") % ", ".join(map(str, unable[:_MOST_NAMED]))
