"""Reads single cells, as people and other tools write them."""

import re
from collections.abc import Container
from decimal import Decimal

from subscribers import external_ids, values
from subscribers.errors import Refusal
from subscribers.importing.dates import Dates
from subscribers.models import Status
from subscribers.phrases import gettext_lazy as _

ONLY_A_USERNAME = _(
    "A bot cannot write to a username, only to a numeric chat id: export the list again with "
    "the ids, or send these people a sign-up link."
)
_ROUNDED = _(
    "A spreadsheet has rounded the id to %s, and its last digits are lost: use "
    "the original export, without saving it in a spreadsheet."
)

_DRESSED_NUMBER = re.compile(r'="(.+)"|([0-9]+)\.0')
_WHOLE = re.compile(r"(-?\d{1,18})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"-?\d{1,3}(?:([,. '\xa0\u202f])\d{3})(?:\1\d{3}){0,4}")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d{1,20})?e\+?\d{1,2}", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-./]\d{1,2}[-./]\d{1,4}")
_TELEGRAM = re.compile(r"telegram|(?<![a-z])tg(?![a-z])|телеграм|\bтг\b|电报", re.IGNORECASE)
_OTHER_MESSENGER = re.compile(
    r"whats|viber|facebook|instagram|wechat|messenger|\b(vk|wa|fb|sms)\b|вконтакте|вайбер|微信",
    re.IGNORECASE,
)

_AROUND_AN_ID = "'=\"[](){} \u200b\u200e\u200f\ufeff"
_BEFORE_AN_ID = re.compile(r"(?:telegram|tg):(?://user\?id=)?", re.IGNORECASE)
BEFORE_A_USERNAME = re.compile(r"^(?:@|(?:https?://)?t\.me/)")

# How databases and programs write an empty cell. Letter case counts, since Nan is a name.
NULLS = frozenset(
    {"NULL", "null", "\\N", "(null)", "(NULL)", "<null>", "[NULL]", "NaN", "nan", "NaT", "#N/A"}
)
# These could be a true value of an attribute, but not of a name or a status.
BLANKS = NULLS | {"None", "N/A", "n/a", "undefined"}

# Alone they mark a row, and beside ticks they are crosses. The second is Cyrillic.
_MARKS = ("x", "х", "☒")
_YES = {*values.YES, *_MARKS, "t", "y", "on", "+", "вкл", "开启"}
_NO = {*values.NO, "f", "n", "off", "выкл", "关闭", "不"}
_NEVER = re.compile(r"never|none|nil|null|nan|nat|n/a|\\n|никогда|从未|无|[-–—0:./ ]*")
_STATUSES = {
    Status.ACTIVE: (
        "active|subscribed|subscriber|enabled|member|opt(ed)?in|ok|consented|agreed|granted"
        "|соглас(ен|на)|(已)?同意"
        "|актив(ен|на|ный|ная)|подписана?|подписчик|活跃|正常|有效|(已)?订阅(中)?"
    ),
    Status.UNSUBSCRIBED: (
        "unsub(scribed?)?|notsubscribed|stop(ped)?|opt(ed)?out|inactive|disabled|cancell?ed|left"
        "|banned|waiting|blocklisted|donotcontact|declined|refused|denied|revoked|withdrawn"
        "|несоглас(ен|на)|отказ(ался|алась)?|不同意|(已)?拒绝"
        "|отписа(н|на|лся|лась)|отписка|неподписана?|стоп"
        "|неактив(ен|на|ный)|остановлен|(已)?(退订|取消订阅|停止|停用)|未订阅"
    ),
    Status.BLOCKED: (
        "(bot)?blocked(bot|byuser)?|kicked|(бот)?заблокирова(н|на|л|ла)(бота?)?|(已)?(屏蔽|拉黑)"
    ),
    Status.UNREACHABLE: "unreachable|deleted|deactivated|удал[её]н|недоступен|(已)?(注销|删除)",
}


def looks_like_id(cell: str) -> bool:
    cell = _bare(cell)
    is_number = _WHOLE.fullmatch(cell) or _GROUPED.fullmatch(cell) or _SCIENTIFIC.fullmatch(cell)
    return bool(is_number) and not _DATE.fullmatch(cell)


def is_long_number(cell: str) -> bool:
    return len(cell) > 4 and looks_like_id(cell)


def _bare(cell: str) -> str:
    cell = cell.strip(_AROUND_AN_ID).replace("\u2212", "-")
    return _BEFORE_AN_ID.sub("", cell) if ":" in cell else cell


def chat_id(cell: str) -> int:
    if len(cell) < 16 and cell.isdecimal() and (plain := int(cell)):
        return plain
    cell = _bare(cell)
    number = 0
    if whole := _WHOLE.fullmatch(cell):
        number = int(whole[1])
    elif grouped := _GROUPED.fullmatch(cell):
        number = int(cell.replace(grouped[1], ""))
    elif _SCIENTIFIC.fullmatch(cell):
        exact = Decimal(cell.replace(",", "."))
        if exact.as_tuple().exponent != 0:
            raise Refusal(_ROUNDED % cell)
        number = int(exact)
    elif not cell:
        raise Refusal(_("The chat id is missing."))
    elif is_username(cell):
        raise Refusal(ONLY_A_USERNAME)
    if not 0 < abs(number) < 2**53:
        raise Refusal(_("“%s” is not a chat id, which is a number such as 5012345671.") % cell[:40])
    return number


def external_id(cell: str) -> str:
    """As it is written, but for what spreadsheets and their libraries do to a number."""
    if dressed := _DRESSED_NUMBER.fullmatch(cell):
        return external_ids.clean(dressed[1] or dressed[2])
    if _SCIENTIFIC.fullmatch(cell) and "+" in cell:
        raise Refusal(_ROUNDED % cell)
    return external_ids.clean(cell)


def is_set(cell: str) -> bool:
    """A flag such as "blocked", which may also hold the date on which it happened."""
    if (is_yes := yes_or_no(cell)) is not None:
        return is_yes
    if is_never(cell):
        return False
    return Dates().look_at(cell) or status(cell) != Status.ACTIVE


def is_never(cell: str) -> bool:
    return _NEVER.fullmatch(cell.lower()) is not None


def status(cell: str) -> Status:
    is_yes = yes_or_no(cell)
    if not cell or is_yes:
        return Status.ACTIVE
    if is_yes is not None:
        return Status.UNSUBSCRIBED
    if known := status_in_words(cell):
        return known
    raise Refusal(
        _("The status “%s” is not known: change it to active, unsubscribed or blocked.") % cell[:40]
    )


def status_in_words(text: str) -> Status | None:
    plain = re.sub(r"[\W_]", "", text.lower())
    for known, pattern in _STATUSES.items():
        if re.fullmatch(pattern, plain):
            return known
    return None


def yes_or_no(cell: str, in_column: Container[str] = ()) -> bool | None:
    word, number = cell.lower(), values.number(cell)
    if word in _MARKS and any(tick in in_column for tick in values.TICKS):
        return False
    if word in _YES or number == 1:
        return True
    return False if word in _NO or number == 0 else None


def is_username(cell: str) -> bool:
    return re.fullmatch(rf"(?:{BEFORE_A_USERNAME.pattern})\w+", cell) is not None


def is_telegram(cell: str) -> bool:
    return _TELEGRAM.search(cell) is not None


def names_a_messenger(cell: str) -> bool:
    return is_telegram(cell) or _OTHER_MESSENGER.search(cell) is not None
