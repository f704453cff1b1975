"""A cron rule in the words of the reader's language."""

import re
from datetime import UTC, datetime

from cron_descriptor import ExpressionDescriptor
from cronsim import CronSim
from django.utils.translation import get_language, gettext

_NAME = "[A-Z][a-z]+"  # of a day or a month
# The library declines no Russian word, so these turn its phrases into ones that need no case.
_RUSSIAN_MENDS = (
    (rf"только в (?={_NAME})", ""),
    (rf"({_NAME}) по ({_NAME})", r"\1–\2"),
    (rf"в (\w+) ({_NAME}) месяца", r"\2 (\1 раз в месяце)"),
    (r"в ([\d, и]+) число", r"\1 числа"),
    (r"(\d) часов", r"\1 ч"),
    (r"(\d) минут\b", r"\1 мин"),
    (r"(\d) дней", r"\1 дн."),
    (r"(\d) месяцев", r"\1 мес."),
    (", и ", " и "),
)


def explain(cron: str) -> str:
    if get_language() == "zh-hans":
        words = _described(cron, "zh_CN")
    elif get_language() == "ru":
        words = _described(cron, "ru_RU")
        for pattern, mended in _RUSSIAN_MENDS:
            words = re.sub(pattern, mended, words)
    else:
        return CronSim(cron, datetime.now(UTC)).explain()
    # The library leaves the names of days and months in English, and Django knows them.
    return re.sub(_NAME, lambda name: gettext(name[0]).lower(), words)


def _described(cron: str, locale: str) -> str:
    is_daily = cron.endswith(" * * *") and "*" not in cron.split()[1]
    return ExpressionDescriptor(
        cron, verbose=is_daily, locale_code=locale, use_24hour_time_format=True
    ).get_description()
