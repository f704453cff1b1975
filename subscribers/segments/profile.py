"""The conditions on a subscriber's tags and details."""

from collections.abc import Iterable
from datetime import date, datetime

from django.db.models import Exists, F, OuterRef, Q

from subscribers import languages, value_queries
from subscribers.audiences import Condition
from subscribers.models import HAS_JOINED, ChatType, Tagging
from subscribers.phrases import gettext_lazy as _
from subscribers.segments import days
from subscribers.segments.fields import Field, Operator, is_or_not


def has_any_tag(tag_ids: Iterable[int]) -> Q:
    return Q(Exists(Tagging.objects.filter(subscriber=OuterRef("pk"), tag__in=list(tag_ids))))


def speaks(language: str) -> Q:
    code = languages.code(language)
    return Q(language=code) | Q(language__startswith=f"{code}-")


def languages_in(conditions: list[Condition]) -> set[str]:
    return {condition["value"] for condition in conditions if condition["field"] == "language"}


def _joined(**bounds: object) -> Q:
    return HAS_JOINED & Q(**{f"joined_at__{lookup}": bound for lookup, bound in bounds.items()})


def _joined_today(condition: Condition) -> Q:
    return _joined(gte=days.start_of(days.today(condition), condition))


def _day_start(condition: Condition) -> datetime:
    return days.start_of(date.fromisoformat(condition["value"]), condition)


TAG = Field(
    _("Tag"),
    {
        "has": Operator(_("includes"), lambda c: has_any_tag([int(c["value"])]), "choice"),
        "lacks": Operator(
            _("does not include"), lambda c: ~has_any_tag([int(c["value"])]), "choice"
        ),
    },
    lambda bot: [(str(pk), name) for pk, name in bot.tags.values_list("pk", "name")],
)
LANGUAGE = Field(_("Language"), is_or_not(lambda c: speaks(c["value"])))
CHAT_TYPE = Field(
    _("Chat type"),
    is_or_not(lambda c: Q(chat_type=c["value"]), "choice"),
    lambda bot: [(value, str(label)) for value, label in ChatType.choices],
)
SOURCE = Field(
    _("Source"), is_or_not(lambda c: value_queries.same_letters(F("source"), c["value"]))
)
JOINED = Field(
    _("Joined"),
    {
        "today": Operator(_("today"), _joined_today, "none"),
        "before": Operator(_("before"), lambda c: _joined(lt=_day_start(c)), "date"),
        "since": Operator(_("on or after"), lambda c: _joined(gte=_day_start(c)), "date"),
        "within": Operator(_("within the last (days)"), lambda c: _joined(gte=days.ago(c)), "days"),
        "earlier": Operator(_("longer ago than (days)"), lambda c: _joined(lt=days.ago(c)), "days"),
    },
)
