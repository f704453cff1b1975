"""The /settings menu: language, time zone and public topics."""

from zoneinfo import ZoneInfo

from django.utils import translation
from django.utils.translation import gettext as _

from broadcasts.bot import replies
from broadcasts.botapi.json_types import Json
from broadcasts.composing import markup
from broadcasts.models import Translation
from subscribers import clock, consent, languages, zones
from subscribers.models import Subscriber

_COMMON_LANGUAGES = ("en", "zh-hans", "ru", *languages.BOT_ONLY)
_COMMON_ZONES = (
    "America/Los_Angeles",
    "America/Denver",
    "America/Chicago",
    "America/New_York",
    "America/Sao_Paulo",
    "Europe/London",
    "Europe/Berlin",
    "Africa/Lagos",
    "Europe/Kyiv",
    "Africa/Cairo",
    "Europe/Moscow",
    "Asia/Tehran",
    "Asia/Dubai",
    "Asia/Tashkent",
    "Asia/Kolkata",
    "Asia/Jakarta",
    "Asia/Shanghai",
    "Asia/Tokyo",
    "Australia/Sydney",
    "UTC",
)
_MOST_CHOICES = 60
_IN_WELCOME = "welcome:"

Menu = tuple[str, list[list[Json]]]


def show(subscriber: Subscriber) -> None:
    replies.say(subscriber.bot, subscriber.chat_id, *_overview(subscriber))


def welcome(subscriber: Subscriber) -> Menu:
    """For a bot that has no welcome of its own."""
    if rows := _topic_rows(subscriber, _IN_WELCOME):
        return _("You are subscribed. Tap the topics that interest you. Send /stop to leave."), rows
    return _("You are subscribed. Send /settings to choose what you get, or /stop to leave."), []


def type_time_zone(subscriber: Subscriber, typed: str, cause: consent.Cause) -> None:
    if zone := zones.find(typed):
        consent.choose_time_zone(subscriber, zone, cause)
    menu = _overview(subscriber) if zone else _zone_menu()
    replies.say(subscriber.bot, subscriber.chat_id, *menu)


def choose(
    subscriber: Subscriber, choice: str, message_id: int | None, cause: consent.Cause
) -> None:
    """Anyone can forge a button's data, so each value is checked against what is on offer."""
    is_welcome = choice.startswith(_IN_WELCOME) and subscriber.subscribed
    subject, _colon, value = choice.removeprefix(_IN_WELCOME).partition(":")
    if subject == "language" and value in _languages(subscriber):
        consent.choose_language(subscriber, value, cause)
    elif subject == "zone" and (zone := zones.find(value)):
        consent.choose_time_zone(subscriber, zone, cause)
    elif subject in ("follow", "leave"):
        for topic in subscriber.bot.tags.filter(public=True):
            if str(topic.pk) == value:
                consent.choose_topic(subscriber, topic, subject == "follow", cause)
    with languages.speaking(subscriber.language):
        menus = {"languages": lambda: _language_menu(subscriber), "zones": _zone_menu}
        usual = welcome if is_welcome else _overview
        text, buttons = menus[subject]() if subject in menus else usual(subscriber)
    replies.say(subscriber.bot, subscriber.chat_id, text, buttons, replacing=message_id)


def _button(label: str, choice: str) -> Json:
    return {"text": label, "callback_data": f"telecast:{choice}"}


def _overview(subscriber: Subscriber) -> Menu:
    text = _("<b>Your settings</b>\nLanguage: %(language)s\nTime zone: %(zone)s") % {
        "language": markup.escape(_language_name(subscriber.language)) or "–",
        "zone": subscriber.time_zone or subscriber.bot.time_zone,
    }
    if not subscriber.subscribed:
        text += "\n" + _("You are unsubscribed. Send /start to return.")
    first = [_button(_("Language"), "languages"), _button(_("Time zone"), "zones")]
    return text, [first, *_topic_rows(subscriber)]


def _topic_rows(subscriber: Subscriber, prefix: str = "") -> list[list[Json]]:
    followed, rows = set(subscriber.tags.all()), []
    for topic in subscriber.bot.tags.filter(public=True)[:_MOST_CHOICES]:
        mark, verb = ("✅", "leave") if topic in followed else ("⬜", "follow")
        rows.append([_button(f"{mark} {topic.name}", f"{prefix}{verb}:{topic.pk}")])
    return rows


def _languages(subscriber: Subscriber) -> list[str]:
    written = Translation.objects.filter(part__campaign__bot=subscriber.bot).order_by("language")
    codes = map(languages.code, written.values_list("language", flat=True).distinct())
    return list(dict.fromkeys([*_COMMON_LANGUAGES, *codes]))[:_MOST_CHOICES]


def _language_name(code: str) -> str:
    try:
        return translation.get_language_info(code)["name_local"]
    except KeyError:
        return code


def _language_menu(subscriber: Subscriber) -> Menu:
    choices = [_button(_language_name(code), f"language:{code}") for code in _languages(subscriber)]
    return _("Choose your language."), _in_pairs(choices)


def _zone_menu() -> Menu:
    now, choices = clock.now(), []
    for zone in _COMMON_ZONES:
        city = zone.rpartition("/")[2].replace("_", " ")
        choices.append(_button(f"{now.astimezone(ZoneInfo(zone)):%H:%M} {city}", f"zone:{zone}"))
    text = _("Choose your time zone, or write it like this: /timezone Europe/Lisbon")
    return text, _in_pairs(choices)


def _in_pairs(choices: list[Json]) -> list[list[Json]]:
    pairs = [choices[start : start + 2] for start in range(0, len(choices), 2)]
    return [*pairs, [_button(_("Back"), "overview")]]
