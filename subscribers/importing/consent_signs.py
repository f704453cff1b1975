"""The signs, in a heading and in its values, that a column says who wants messages."""

import re
from collections.abc import Callable, Collection, Mapping

from subscribers.importing import cells
from subscribers.models import Status

_MESSAGES = (
    "newsletters?|marketing|mailing(list)?|broadcasts?|notifications?|notify|promotions?|promos?"
    "|рассылк[аиу]|уведомлени[яй]|маркетинг|营销|推送|通知|群发|简报"
)
_WISH = (
    "is|has|accepts?|allow(s|ed)?|wants?|receives?|gets?|send|can|ok|to|for|consent(ed|s)?|given"
    "|opt(ed)?in|subscri(bed?|ption)|enabled|permission|status|state|telegram|tg"
    "|согласие|согласен|на|получ(ать|ает|ение)|подпис(ка|ан)|статус"
    "|是否|接收|接受|同意|允许|订阅|消息|信息|状态"
)
# These two match a whole heading, in lower case and without spaces or punctuation.
SUBSCRIBED_HEADING = re.compile(f"({_WISH})*({_MESSAGES})({_WISH}|{_MESSAGES})*")
STATE_HEADING = re.compile(
    "(subscription|subscriber|user|contact|chat|bot)?state|состояние(подписки)?|状况|订阅情况"
)

# These are looked for anywhere in a heading. Under the first, a yes may be an opt-out.
OPT_OUT_HEADING = re.compile(
    r"unsub|opt(ed)?.?out|do.?not|don['’]?t|block|black.?list|suppress|inactive|deleted|deactivat"
    r"|(^|[\W_])(dnc|dnd|stop(ped)?|ban(ned)?|muted?)(?![a-z])|^(has.?)?left|revoked|withdr"
    r"|(^|[\W_])no.?(e?.?mail|contact|marketing|news|promo|messag)|(not|never).?(subscr|contact)"
    r"|отпис|отказ|блок|(^|[\W_])(бан|стоп)(?!\w)|ч[её]рн\w+ спис"
    r"|не (писать|беспокоить|отправлять|соглас)|без рассыл"
    r"|退订|取消|屏蔽|拉黑|黑名单|拒收|拒绝|免打扰|不接收"
    r"|abgemeldet|abmeld|d[ée]sabonn|d[ée]sinscri|(^|[\W_])baja",
    re.IGNORECASE,
)
OPT_IN_HEADING = re.compile(
    rf"{_MESSAGES}|opt(ed)?.?in|consent|subscri|gdpr|permission|contactable|(can|may|to).?contact"
    r"|согласи|подпис|订阅|同意|接收",
    re.IGNORECASE,
)
_OTHER_CHANNEL = re.compile(
    r"mail(?!ing)|sms|phone|call|push|whatsapp|viber|почт|смс|звон|邮|短信|电话|微信", re.IGNORECASE
)
_UNSUBSCRIBED = re.compile(r"unsubscribed|opted.?out|отписа\w+|已?退订", re.IGNORECASE)
_GONE = re.compile(
    rf"{_UNSUBSCRIBED.pattern}|stopped|blocked|do not contact|заблокирова\w+|已?(屏蔽|拉黑)",
    re.IGNORECASE,
)
# Enough to see that a column says yes or no. Which is which is left to staff.
_FOREIGN_YES_NO = re.compile("ja|nein|nee|nej|nei|oui|non|s[iíì]|sim|n[aã]o|tak|nie|так|ні|evet")


def is_word_for_gone(cell: str) -> bool:
    """Whether a word says gone under any heading, and whatever stands beside it."""
    return _GONE.fullmatch(cell) is not None


def is_understood(cell: str) -> bool:
    return cells.yes_or_no(cell) is not None or cells.status_in_words(cell) is not None


def are_mostly_understood(rows: Mapping[str, int]) -> bool:
    return _are_mostly(rows, is_understood)


def are_mostly_yes_or_no(rows: Mapping[str, int]) -> bool:
    return _are_mostly(rows, lambda key: is_understood(key) or bool(_FOREIGN_YES_NO.fullmatch(key)))


def _are_mostly(rows: Mapping[str, int], test: Callable[[str], bool]) -> bool:
    """Whether most distinct values pass, or most rows do. `rows` counts the rows of each value."""
    passing = [count for cell, count in rows.items() if test(cell)]
    return len(passing) > len(rows) / 2 or sum(passing) > sum(rows.values()) / 2


def are_counts(distinct: Collection[str]) -> bool:
    return all(map(str.isdecimal, distinct)) and not all(map(is_understood, distinct))


def are_mostly_statuses(distinct: Collection[str]) -> bool:
    return sum(cells.status_in_words(cell) is not None for cell in distinct) > len(distinct) / 2


def are_surely_statuses(heading: str, distinct: Collection[str]) -> bool:
    """Whether values are statuses, under a heading that says nothing either way."""
    return (
        any(map(_UNSUBSCRIBED.fullmatch, distinct))
        and all(map(cells.status_in_words, distinct))
        and not _OTHER_CHANNEL.search(heading)
    )


def is_status_of_gone(cell: str) -> bool:
    return cells.status_in_words(cell) not in (None, Status.ACTIVE)
