"""Guesses what each column of a file holds, from its heading and its first values."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from django.db import models

from subscribers import external_ids, list_export
from subscribers.errors import Refusal
from subscribers.importing import cells, chat_ids, consent_signs
from subscribers.importing.dates import Dates
from subscribers.phrases import gettext_lazy as _


class Role(models.TextChoices):
    CHAT_ID = "chat_id", _("Chat id")
    EXTERNAL_ID = "external_id", _("External id")
    USERNAME = "username", _("Username")
    FIRST_NAME = "first_name", _("First name")
    LAST_NAME = "last_name", _("Last name")
    LANGUAGE = "language", _("Language")
    TIME_ZONE = "time_zone", _("Time zone")
    SOURCE = "source", _("Source")
    JOINED = "joined_at", _("Join date")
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


OF_CONSENT = (Role.STATUS, Role.SUBSCRIBED, Role.UNSUBSCRIBED, Role.BLOCKED)
REPEATABLE = {*OF_CONSENT, Role.TAGS, Role.ATTRIBUTE, Role.IGNORE}

# Headings are matched whole, in lower case and without spaces or punctuation.
_TELEGRAM = "(telegram|tg|телеграмм?а?е?|тг|电报)"
_ID = "(id|ид|айди|идентификатор|编号)"
_OWNER = "(chat|чата?|聊天|会话|user|пользователя|用户|platform|messenger|мессенджер[ае]|平台)"
_IN = "(in|в|внутри)?"
_WHOSE = "(user|contact|subscriber|member|customer|client|用户)?"
_WHEN = "(at|on|since|date|time|datetime|timestamp|ts|flag|status)?(utc)?"
_LIST = "((from)?(the)?(newsletter|mailing|list|bot|broadcasts?|messages|marketing|telegram|all))?"
_OPT_OUT = "(unsub(scribed?|scription)?|notsubscribed|opt(ed)?out|stop(ped)?)"
_JOINING = "(join(ed)?|sign(ed)?up|regist(ered|ration)|subscription|creat(ed|ion)|added|firstseen)"
_FIRST_NAME = "(first|given|fore)name|名"
# Where a role has several patterns, an earlier one beats a later one.
_HEADINGS: list[tuple[Role, str]] = [
    (Role.CHAT_ID, f"{_TELEGRAM}{_OWNER}?{_ID}{_OWNER}?|{_OWNER}{_TELEGRAM}{_ID}"),
    (Role.CHAT_ID, f"{_ID}{_OWNER}?{_IN}{_TELEGRAM}|{_OWNER}{_ID}{_IN}{_TELEGRAM}"),
    (Role.CHAT_ID, f"(chat|чат|聊天){_ID}|{_ID}(chat|чата)"),
    (Role.CHAT_ID, f"(platform|messenger|平台)(user)?{_ID}|{_ID}{_IN}(messenger|мессенджер[ае])"),
    (Role.CHAT_ID, f"(urn)?{_TELEGRAM}(user|chat)?|chat"),
    (Role.CHAT_ID, f"{_OWNER}{_ID}|{_ID}{_IN}{_OWNER}|uid"),
    (Role.CHAT_ID, f"(subscriber|contact|peer|member)?{_ID}s?(подписчика)?"),
    (Role.USERNAME, f"{_TELEGRAM}?(username|handle|login|юзернейм|ник(нейм)?|логин|用户名)s?"),
    (Role.USERNAME, "имяпользователя"),
    (Role.FIRST_NAME, f"{_FIRST_NAME}|имя|名字"),
    (Role.FIRST_NAME, "(full|display|contact|subscriber)?name|фио|полноеимя|姓名|名称|昵称"),
    (Role.LAST_NAME, "(last|family|sur)name|фамилия|姓氏?"),
    (Role.LANGUAGE, "lang(uage)?(code)?|locale|язык|кодязыка|语言(代码)?"),
    (Role.TIME_ZONE, "timezone|tz|часовойпояс|时区"),
    (Role.SOURCE, "source|источник|来源"),
    (Role.SOURCE, "deeplink|utmsource|start(param(eter)?|payload)"),
    (Role.JOINED, f"(date(of)?)?{_JOINING}{_WHEN}|(subscribed|started)(at|on|date)|startdate"),
    (
        Role.JOINED,
        f"datesubscribed|{_WHOSE}since|subscribedsince|(加入|注册|订阅|关注|创建)(时间|日期)",
    ),
    (Role.JOINED, "дата(подписки|регистрации|создания|добавления|вступления)|создан|добавлен"),
    (
        Role.TAGS,
        f"{_WHOSE}(tags?|labels?|标签)(list|names?)?|(т[еэ]ги?|метк[аи])(пользователя|клиента)?",
    ),
    (Role.STATUS, "(subscription|subscriber|user|bot)?status|статус(подписки)?|(订阅|用户)?状态"),
    (Role.STATUS, "subscription|подписка|statusofthesheet"),
    (Role.SUBSCRIBED, "(is)?(subscribed|active|opt(ed)?in|consent|enabled)|подписана?|активен"),
    (Role.SUBSCRIBED, "активный|согласие|(是否|已)?订阅|是否活跃"),
    (Role.UNSUBSCRIBED, f"(is|has|date(of)?)?{_WHOSE}{_LIST}{_OPT_OUT}{_LIST}{_WHEN}"),
    (Role.UNSUBSCRIBED, "(is)?(inactive|banned)|donot(contact|send|message)"),
    (Role.UNSUBSCRIBED, "(отписа(н|на|лся|лась)|(дата)?отписк[аи])(отрассыл(ки|ок)|отбота)?"),
    (Role.UNSUBSCRIBED, "неподписан|(是否|已)?(退订|取消订阅|取消关注)(时间|日期)?"),
    (Role.BLOCKED, f"(is|has|client|user|bot)*blocked(the)?(bot|byuser)?{_WHEN}"),
    (Role.BLOCKED, "(бот)?заблокирова(н|л|ла)(бота?)?|датаблокировки|(是否|已)?(屏蔽|拉黑)(时间)?"),
    (Role.MESSENGER, "(messenger|platform|channel|client)(type)?|messenger|network"),
    (Role.MESSENGER, "мессенджер|платформа|канал|平台|渠道"),
    (Role.CHAT_TYPE, "chattype|типчата"),
    (Role.EXTERNAL_ID, f"(external|внешний|外部){_ID}"),
    (Role.TOPIC_ID, "topicid|messagethreadid"),
]
# Later headings for a chat id, such as `id`, as often name another program's own numbers.
_LAST_SURE_ID_RANK = 4
_NO_CHAT_ID = re.compile(
    "phone|mobile|whatsapp|date|time|_at$|order|price|amount|телефон|дата|заказ|电话|手机|时间|订单",
    re.IGNORECASE,
)
_SMALL_NUMBER = re.compile("[1-9][0-9]{0,3}")  # a fee or an age can equal an external id by chance

Sample = Sequence[Sequence[str]]


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


@lru_cache(2000)
def recognise(heading: str) -> tuple[int, Role] | None:
    """The heading's rank, where lower is surer, and its role."""
    letters = plain(heading[:100])
    for rank, (role, pattern) in enumerate(_HEADINGS):
        if re.fullmatch(pattern, letters):
            return rank, role
    return None


def role_of(heading: str) -> Role | None:
    known = recognise(heading)
    return known[1] if known else None


def surely_names_chat_ids(heading: str) -> bool:
    known = recognise(heading)
    return known is not None and known[0] <= _LAST_SURE_ID_RANK


def names_only_first_names(heading: str) -> bool:
    return re.fullmatch(_FIRST_NAME, plain(heading)) is not None


def exported_attributes(header: Sequence[str]) -> range:
    """The columns of Telecast's own export that hold attributes whatever their names."""
    first = len(list_export.FIRST_HEADINGS)
    is_own = (
        tuple(header[:first]) == list_export.FIRST_HEADINGS and list_export.LAST_HEADING in header
    )
    return range(first, header.index(list_export.LAST_HEADING) if is_own else first)


def guess(
    header: Sequence[str], sample: Sample, chosen: Mapping[int, Role] | None = None
) -> list[Role]:
    """`chosen` gives roles by column, around which the others are guessed."""
    roles = dict(chosen or {})
    values = [_filled(sample, column) for column in range(len(header))]
    if Role.CHAT_ID not in roles.values():
        candidates = (
            column for column in _may_hold_chat_ids(header, values) if column not in roles
        )
        if (id_column := next(candidates, None)) is not None:
            roles[id_column] = Role.CHAT_ID
    if Role.EXTERNAL_ID not in roles.values():
        # The last, because an export puts an attribute of that name before it.
        roles |= dict.fromkeys(_of_external_ids(header, roles)[-1:], Role.EXTERNAL_ID)
    found = [(*known, n) for n, heading in enumerate(header) if (known := recognise(heading))]
    for _rank, role, column in sorted(found):
        is_free = role in REPEATABLE or role not in roles.values()
        if is_free and _fits(role, values[column]):
            roles.setdefault(column, role)
    for column, heading in enumerate(header):
        may_be = Role.USERNAME not in roles.values() and (not heading or cells.is_telegram(heading))
        if may_be and _mostly(values[column], cells.is_username):
            roles.setdefault(column, Role.USERNAME)
        if column not in roles and column not in exported_attributes(header):
            roles[column] = _consent_or_attribute(heading, Counter(values[column]))
    return [roles.get(column, Role.ATTRIBUTE) for column in range(len(header))]


def known_external_ids(header: Sequence[str], sample: Sample, bot_id: int) -> dict[int, Role]:
    """Other programs export chat ids as “external id”, so only the bot can tell its own apart."""
    if not any(role_of(heading) in (Role.CHAT_ID, Role.EXTERNAL_ID) for heading in header):
        return dict.fromkeys(_filled_with_external_ids(header, sample, bot_id), Role.EXTERNAL_ID)
    return {
        column: Role.EXTERNAL_ID
        for column in _of_external_ids(header, {})[-1:]
        if external_ids.chat_ids(bot_id, _filled(sample, column))
    }


def check(roles: Sequence[Role], sample: Sample, header: Sequence[str] = ()) -> None:
    for role in set(roles) - REPEATABLE:
        if roles.count(role) > 1:
            raise Refusal(_("Only one column can be “%s”.") % role.label)
    if Role.CHAT_ID in roles or Role.EXTERNAL_ID in roles:
        return
    for column, heading in enumerate(header):
        may_be_meant = not any(header) or role_of(heading) is Role.CHAT_ID
        if may_be_meant and chat_ids.are_row_numbers(_filled(sample, column)):
            words = _(
                "“%s” holds row numbers, and no column holds chat ids, which are numbers such "
                "as 5012345671. Export the list again with them."
            )
            raise Refusal(words % name_of(column, heading))
    if Role.USERNAME in roles or any(cell.startswith("@") for row in sample for cell in row):
        raise Refusal(cells.ONLY_A_USERNAME)
    raise Refusal(_("No column holds chat ids: give the one that does the heading “chat_id”."))


def name_of(column: int, heading: str) -> str:
    return heading or _("Column %d") % (column + 1)


def _of_external_ids(header: Sequence[str], taken: Mapping[int, Role]) -> list[int]:
    return [n for n, h in enumerate(header) if role_of(h) is Role.EXTERNAL_ID and n not in taken]


def _filled_with_external_ids(header: Sequence[str], sample: Sample, bot_id: int) -> list[int]:
    """The one column of unknown heading that names the bot's people, if no other may name any."""
    found, of_chats = [], set()
    for column, heading in enumerate(header):
        if not heading or role_of(heading) or _NO_CHAT_ID.search(heading):
            continue
        values = _filled(sample, column)
        telling = {cell for cell in values if not _SMALL_NUMBER.fullmatch(cell)}
        if len(external_ids.chat_ids(bot_id, telling)) > len(set(values)) / 2:
            found.append(column)
        elif chat_ids.are_likely(values):
            of_chats.add(column)
    return found if len(found) == 1 and not of_chats else []


def _may_hold_chat_ids(header: Sequence[str], values: list[list[str]]) -> list[int]:
    """Columns, from the surest."""
    ranked = sorted((known, n) for n, heading in enumerate(header) if (known := recognise(heading)))
    named = [n for (_rank, role), n in ranked if role is Role.CHAT_ID]
    with_numbers = [n for n in named if any(map(cells.looks_like_id, values[n]))]
    likely = [
        n
        for n, heading in enumerate(header)
        if role_of(heading) in (None, Role.CHAT_ID, Role.EXTERNAL_ID, Role.MESSENGER)
        and not _NO_CHAT_ID.search(heading)
        and chat_ids.are_likely(values[n])
    ]
    is_bare = not any(header) or (len(header) == 1 and not _NO_CHAT_ID.search(header[0]))
    bare = [n for n in range(len(header)) if is_bare and _mostly(values[n], cells.looks_like_id)]
    return [
        *(n for n in with_numbers if surely_names_chat_ids(header[n])),
        *(n for n in likely if cells.is_telegram(header[n])),
        *(n for n in named if n in likely),
        *(likely if len(likely) == 1 or is_bare else []),
        *(n for n in with_numbers + bare if not chat_ids.are_row_numbers(values[n])),
        # Its rows will be rejected, and each says what is wrong with its id.
        *(n for n in named if n not in with_numbers and not _mostly(values[n], cells.is_username)),
    ]


def _consent_or_attribute(heading: str, distinct: Counter[str]) -> Role:
    """The role for a heading that only its values can show to be about consent."""
    letters = plain(heading[:100])
    if consent_signs.SUBSCRIBED_HEADING.fullmatch(letters):
        is_understood = consent_signs.are_mostly_understood(distinct)
        is_consent = is_understood and not consent_signs.are_counts(distinct)
        return Role.SUBSCRIBED if is_consent else Role.ATTRIBUTE
    if consent_signs.STATE_HEADING.fullmatch(letters):
        is_status = consent_signs.are_mostly_statuses(distinct)
    else:
        is_status = consent_signs.are_surely_statuses(heading, distinct)
    return Role.STATUS if is_status else Role.ATTRIBUTE


def _fits(role: Role, values: list[str]) -> bool:
    if role is Role.MESSENGER:  # "Platform" and "Channel" as often hold iOS or Ads
        return any(map(cells.names_a_messenger, values))
    if role is Role.JOINED:  # "Registered" may be a yes or no
        return not values or any(map(Dates(takes_numbers=True).look_at, values))
    return role is not Role.CHAT_ID


def _filled(sample: Sample, column: int) -> list[str]:
    found = (row[column] for row in sample if column < len(row))
    return [cell for cell in found if cell and cell not in cells.BLANKS]


def _mostly(values: list[str], test: Callable[[str], bool]) -> bool:
    return sum(map(test, values)) > len(values) / 2
