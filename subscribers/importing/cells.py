"""Reads single cells, as people and other tools write them."""

import re
from decimal import Decimal

from django.utils.translation import gettext_lazy as _

from subscribers.errors import Refusal
from subscribers.models import Status

ONLY_A_USERNAME = _(
    "A bot cannot write to a username, only to a numeric chat id: export the list again with "
    "the ids, or send these people a sign-up link."
)

_WHOLE = re.compile(r"(-?\d{1,18})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"-?\d{1,3}(?:([,. '\xa0\u202f])\d{3})(?:\1\d{3}){0,4}")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d{1,20})?e\+?\d{1,2}", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-./]\d{1,2}[-./]\d{1,4}")
_TELEGRAM = re.compile(r"telegram|(?<![a-z])tg(?![a-z])|телеграм|\bтг\b|电报", re.IGNORECASE)
_OTHER_MESSENGER = re.compile(
    r"whats|viber|facebook|instagram|wechat|messenger|\b(vk|wa|fb|sms)\b|вконтакте|вайбер|微信",
    re.IGNORECASE,
)

_YES = {"1", "true", "t", "yes", "y", "x", "on", "да", "истина", "是", "真"}
_NO = {"0", "false", "f", "no", "n", "off", "нет", "ложь", "否", "假"}
_NOTHING = {"", "-", "null", "none", "nan", "nat", "n/a", "\\n"}
_STATUSES = {
    Status.ACTIVE: (
        "active|subscribed|subscriber|enabled|member|opt(ed)?in|ok"
        "|актив(ен|на|ный|ная)|подписана?|подписчик|活跃|正常|有效|(已)?订阅(中)?"
    ),
    Status.UNSUBSCRIBED: (
        "unsub(scribed?)?|notsubscribed|stop(ped)?|opt(ed)?out|inactive|disabled|cancell?ed|left"
        "|banned|blocklisted|donotcontact|отписа(н|на|лся|лась)|отписка|неподписана?|стоп"
        "|неактив(ен|на|ный)|остановлен|(已)?(退订|取消订阅|停止|停用)|未订阅"
    ),
    Status.BLOCKED: (
        "(bot)?blocked(bot|byuser)?|kicked|(бот)?заблокирова(н|на|л|ла)(бота?)?|(已)?(屏蔽|拉黑)"
    ),
    Status.UNREACHABLE: "unreachable|deleted|deactivated|удал[её]н|недоступен|(已)?(注销|删除)",
}


def looks_like_id(cell: str) -> bool:
    is_number = _WHOLE.fullmatch(cell) or _GROUPED.fullmatch(cell) or _SCIENTIFIC.fullmatch(cell)
    return bool(is_number) and not _DATE.fullmatch(cell)


def chat_id(cell: str) -> int:
    cell = cell.strip("'=\"\u200b\u200e\u200f\ufeff").replace("\u2212", "-")
    number = 0
    if whole := _WHOLE.fullmatch(cell):
        number = int(whole[1])
    elif grouped := _GROUPED.fullmatch(cell):
        number = int(cell.replace(grouped[1], ""))
    elif _SCIENTIFIC.fullmatch(cell):
        exact = Decimal(cell.replace(",", "."))
        if exact.as_tuple().exponent != 0:
            raise Refusal(
                _(
                    "A spreadsheet has rounded the id to %s, and its last digits are lost: use "
                    "the original export without saving it in a spreadsheet, or save it as XLSX."
                )
                % cell
            )
        number = int(exact)
    elif not cell:
        raise Refusal(_("The chat id is missing."))
    elif re.fullmatch(r"(@|(https?://)?t\.me/)\w+", cell):
        raise Refusal(ONLY_A_USERNAME)
    if not 0 < abs(number) < 2**53:
        raise Refusal(_("“%s” is not a chat id, which is a number such as 5012345671.") % cell[:40])
    return number


def is_set(cell: str) -> bool:
    """A flag such as "blocked", which may also hold the date on which it happened."""
    return cell.lower() not in _NO and cell.lower() not in _NOTHING


def subscribed(cell: str) -> Status:
    return Status.ACTIVE if _DATE.match(cell) else status(cell)


def status(cell: str) -> Status:
    word = cell.lower()
    if not word or word in _YES:
        return Status.ACTIVE
    if word in _NO:
        return Status.UNSUBSCRIBED
    plain = re.sub(r"[\W_]", "", word)
    for known, pattern in _STATUSES.items():
        if re.fullmatch(pattern, plain):
            return known
    raise Refusal(
        _("The status “%s” is not known: change it to active, unsubscribed or blocked.") % cell[:40]
    )


def is_telegram(cell: str) -> bool:
    return _TELEGRAM.search(cell) is not None


def names_a_messenger(cell: str) -> bool:
    return is_telegram(cell) or _OTHER_MESSENGER.search(cell) is not None
