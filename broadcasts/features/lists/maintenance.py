"""What the clean-up and erasure mean for lists. A list keeps its totals when its rows go."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from broadcasts.lists import accounting, matching
from broadcasts.models import Campaign, ListRow, RecipientList, Schedule
from subscribers import erasure
from subscribers.models import Attribute, Bot, Subscriber
from subscribers.redaction import Redactor

_Match = RecipientList.Match
# Rows are stored before their campaign refers to them.
_GRACE = timedelta(hours=1)


def clear_replaced(now: datetime) -> Iterator[QuerySet[Model]]:
    unsent = RecipientList.objects.filter(
        run=None, totals__isnull=True, created_at__lt=now - _GRACE
    )
    for listed in unsent.select_related("campaign__published"):
        if listed.campaign.recipient_list_id != listed.pk and not _is_scheduled(listed):
            _keep_totals(listed)
    yield from _cleared_rows()


def clear_old(before: datetime) -> Iterator[QuerySet[Model]]:
    """A list that was sent goes with its run's deliveries."""
    is_old = Q(run__cleaned=True) | Q(run=None, created_at__lt=before)
    for listed in RecipientList.objects.filter(is_old, totals__isnull=True):
        if listed.run_id or not _is_scheduled(listed):
            _keep_totals(listed)
    yield from _cleared_rows()


def erase(person: Subscriber, _route: str) -> None:
    """Also takes the rows that name them but have no person, as before they had joined."""
    ListRow.objects.filter(subscriber=person).delete()
    lists = RecipientList.objects.filter(campaign__bot=person.bot_id, totals__isnull=True)
    for listed in lists.select_related("attribute"):
        own = matching.value_of(listed, person)
        if not listed.match:
            _erase_mentions(listed, person)
        elif key := matching.key_of(listed, own):
            alike = listed.rows.filter(key=key[: ListRow.KEY_LENGTH])
            for row in alike.filter(subscriber=None) if listed.run_id else alike:
                if matching.is_same(listed, row.data[listed.key_column], own):
                    row.delete()
    _remember(person)


def erase_id(bot: Bot, external_id: str) -> bool:
    erasure.remember(
        bot, matching.erasure_key(RecipientList(match=_Match.EXTERNAL_ID), external_id)
    )
    by_id = RecipientList.objects.filter(campaign__bot=bot, match=_Match.EXTERNAL_ID)
    return ListRow.objects.filter(key=external_id, recipient_list__in=by_id).delete()[0] > 0


def campaigns_matching(attribute: Attribute) -> QuerySet[Campaign]:
    """The campaigns whose list needs the attribute, and has yet to be sent."""
    waiting = RecipientList.objects.filter(attribute=attribute, run=None, totals__isnull=True)
    return Campaign.objects.filter(recipient_list__in=waiting)


def _remember(person: Subscriber) -> None:
    """Keeps the erased person's row out of the bot's lists, when a file is uploaded again."""
    lists = RecipientList.objects.filter(campaign__bot=person.bot_id).select_related("attribute")
    others = lists.exclude(match__in=(_Match.CHAT_ID, _Match.EXTERNAL_ID))
    for key in {matching.erasure_key(each, matching.value_of(each, person)) for each in others}:
        if key:
            erasure.remember(person.bot, key)


def _erase_mentions(listed: RecipientList, person: Subscriber) -> None:
    """Nobody has said yet which column names people, so any may."""
    redactor = Redactor(person)
    for pk, data in list(listed.rows.values_list("pk", "data")):
        if person.external_id in data.values() or any(map(redactor.is_mark, data.values())):
            listed.rows.filter(pk=pk).delete()


def _is_scheduled(listed: RecipientList) -> bool:
    campaign = listed.campaign
    if not campaign.published or campaign.published.audience.get("list") != listed.pk:
        return False
    coming = Schedule.objects.exclude(next_due_at=None, paused=False)
    return coming.filter(Q(campaign=campaign) | Q(issues__campaign=campaign)).exists()


def _keep_totals(listed: RecipientList) -> None:
    totals = {
        figure.group: figure.rows for figure in accounting.stored_figures(listed) if figure.rows
    }
    RecipientList.objects.filter(pk=listed.pk, run=listed.run_id).update(totals=totals)


def _cleared_rows() -> Iterator[QuerySet[Model]]:
    has_rows = Exists(ListRow.objects.filter(recipient_list=OuterRef("pk")))
    for listed in RecipientList.objects.filter(has_rows, totals__isnull=False):
        yield listed.rows.all()
