"""Guesses what each column of a file holds, from its heading."""

import re
from collections.abc import Sequence

from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers.errors import Refusal
from subscribers.importing import cells


class Role(models.TextChoices):
    CHAT_ID = "chat_id", _("Chat id")
    USERNAME = "username", _("Username")
    FIRST_NAME = "first_name", _("First name")
    LAST_NAME = "last_name", _("Last name")
    LANGUAGE = "language", _("Language")
    TIME_ZONE = "time_zone", _("Time zone")
    SOURCE = "source", _("Source")
    TAGS = "tags", _("Tags")
    STATUS = "status", _("Status (active, stopped, blocked…)")
    SUBSCRIBED = "subscribed", _("Subscribed: yes or no")
    UNSUBSCRIBED = "unsubscribed", _("Unsubscribed: yes or no")
    BLOCKED = "blocked", _("Blocked the bot: yes or no")
    MESSENGER = "messenger", _("Messenger (only Telegram's rows are kept)")
    CHAT_TYPE = "chat_type", _("Chat type")
    TOPIC_ID = "topic_id", _("Forum topic")
    ATTRIBUTE = "attribute", _("Custom attribute")
    IGNORE = "ignore", _("Leave out")


REPEATABLE = {
    Role.TAGS,
    Role.STATUS,
    Role.SUBSCRIBED,
    Role.UNSUBSCRIBED,
    Role.BLOCKED,
    Role.ATTRIBUTE,
    Role.IGNORE,
}

# Headings are matched whole, in lower case and without spaces or punctuation.
_TELEGRAM = "(telegram|tg|телеграмм?а?е?|тг|电报)"
_ID = "(id|ид|айди|идентификатор|编号)"
_OWNER = "(chat|чата?|聊天|会话|user|пользователя|用户|platform|messenger|мессенджер[ае]|平台)"
_IN = "(in|в|внутри)?"
# Where a role has several patterns, an earlier one beats a later one.
_HEADINGS: list[tuple[Role, str]] = [
    (Role.CHAT_ID, f"{_TELEGRAM}{_OWNER}?{_ID}{_OWNER}?|{_OWNER}{_TELEGRAM}{_ID}"),
    (Role.CHAT_ID, f"{_ID}{_OWNER}?{_IN}{_TELEGRAM}|{_OWNER}{_ID}{_IN}{_TELEGRAM}"),
    (Role.CHAT_ID, f"(chat|чат|聊天){_ID}|{_ID}(chat|чата)"),
    (Role.CHAT_ID, f"(platform|messenger|平台)(user)?{_ID}|{_ID}{_IN}(messenger|мессенджер[ае])"),
    (Role.CHAT_ID, f"{_OWNER}{_ID}|{_ID}{_IN}{_OWNER}|uid"),
    (Role.CHAT_ID, f"{_TELEGRAM}(user|chat)?|chat"),
    (Role.CHAT_ID, f"(subscriber|contact|peer|member)?{_ID}s?(подписчика)?"),
    (Role.USERNAME, f"{_TELEGRAM}?(username|handle|login|юзернейм|ник(нейм)?|логин|用户名)s?"),
    (Role.USERNAME, "имяпользователя"),
    (Role.FIRST_NAME, "(first|given|fore)name|имя|名字?"),
    (Role.FIRST_NAME, "(full|display|contact|subscriber)?name|фио|полноеимя|姓名|名称|昵称"),
    (Role.LAST_NAME, "(last|family|sur)name|фамилия|姓氏?"),
    (Role.LANGUAGE, "lang(uage)?(code)?|locale|язык|кодязыка|语言(代码)?"),
    (Role.TIME_ZONE, "timezone|tz|часовойпояс|时区"),
    (Role.SOURCE, "source|источник|来源"),
    (Role.SOURCE, "deeplink|utmsource|start(param(eter)?|payload)"),
    (Role.TAGS, "tags?|labels?|т[еэ]ги?|метк[аи]|标签"),
    (Role.STATUS, "(subscription|subscriber|user|bot)?status|статус(подписки)?|(订阅|用户)?状态"),
    (Role.STATUS, "subscription|подписка"),
    (Role.SUBSCRIBED, "(is)?(subscribed|active|opt(ed)?in|consent|enabled)|подписана?|активен"),
    (Role.SUBSCRIBED, "активный|согласие|(是否|已)?订阅|是否活跃"),
    (Role.UNSUBSCRIBED, "(is|has)?(unsubscribed?|notsubscribed|opt(ed)?out|stop(ped)?)(at|date)?"),
    (Role.UNSUBSCRIBED, "(is)?(inactive|banned)|donot(contact|send|message)"),
    (
        Role.UNSUBSCRIBED,
        "отписа(н|на|лся|лась)|(дата)?отписк[аи]|неподписан|(是否|已)?(退订|取消订阅)",
    ),
    (Role.BLOCKED, "(is|has|client|user|bot)*blocked(the)?(bot|byuser)?(at|date)?"),
    (Role.BLOCKED, "(бот)?заблокирова(н|л|ла)(бота?)?|(是否|已)?(屏蔽|拉黑)"),
    (Role.MESSENGER, "(messenger|platform|channel|client)(type)?|messenger|network"),
    (Role.MESSENGER, "мессенджер|платформа|канал|平台|渠道"),
    (Role.CHAT_TYPE, "chattype|типчата"),
    (Role.TOPIC_ID, "topicid|messagethreadid"),
]
_PHONE = re.compile("phone|mobile|телефон|电话|手机", re.IGNORECASE)

Sample = Sequence[Sequence[str]]


def recognise(heading: str) -> tuple[int, Role] | None:
    """The heading's rank, where lower is surer, and its role."""
    plain = re.sub(r"[\W_]", "", heading.lower())
    for rank, (role, pattern) in enumerate(_HEADINGS):
        if re.fullmatch(pattern, plain):
            return rank, role
    return None


def guess(header: Sequence[str], sample: Sample) -> list[Role]:
    roles = [Role.ATTRIBUTE] * len(header)
    found = [(*known, n) for n, heading in enumerate(header) if (known := recognise(heading))]
    for _rank, role, column in sorted(found):
        values = [row[column] for row in sample if column < len(row)]
        # "Platform" and "Channel" as often hold iOS or Ads.
        if role is Role.MESSENGER and not any(map(cells.names_a_messenger, values)):
            continue
        if role in REPEATABLE or role not in roles:
            roles[column] = role
    is_bare = not any(header) or (len(header) == 1 and not _PHONE.search(header[0]))
    if is_bare and not found and sample:
        longest_first = sorted(enumerate(sample[0]), key=lambda cell: -len(cell[1]))
        if columns := [column for column, cell in longest_first if cells.looks_like_id(cell)]:
            roles[columns[0]] = Role.CHAT_ID
    return roles


def check(roles: Sequence[Role], sample: Sample) -> None:
    for role in set(roles) - REPEATABLE:
        if roles.count(role) > 1:
            raise Refusal(_("Only one column can be “%s”.") % role.label)
    if Role.CHAT_ID in roles:
        return
    if Role.USERNAME in roles or any(cell.startswith("@") for row in sample for cell in row):
        raise Refusal(cells.ONLY_A_USERNAME)
    raise Refusal(_("No column holds chat ids: give the one that does the heading “chat_id”."))
