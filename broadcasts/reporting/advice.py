"""What a report says beside a reason. It promises a message only to those who will get it."""

from collections import Counter, defaultdict
from datetime import datetime

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from broadcasts.models import Delivery, Reason, Run
from broadcasts.models.reasons import UNCLEAR
from broadcasts.sending import arms, lifecycle, policy, timing
from subscribers import clock, recipients

_SAMPLE = 2000


def for_delivery(delivery: Delivery) -> str:
    if not delivery.reason:
        return ""
    skips: Counter[Reason] = Counter()
    if delivery.state == Delivery.State.PENDING:
        skips = coming_skips(delivery.run, Delivery.objects.filter(pk=delivery.pk), 1)
    for reason in skips:
        return _("It will be skipped. %s.") % reason.label
    return for_reason(Reason(delivery.reason), is_amendment=bool(delivery.run.parent_id))


def for_reason(reason: Reason, is_amendment: bool) -> str:
    if is_amendment and reason in UNCLEAR:
        return _("It may have worked. Another try does no harm.")
    return reason.advice


def for_waiting(reason: Reason, count: int, skips: Counter[Reason]) -> str:
    if not skips:
        return reason.advice
    words = _("Will be skipped: %(count)s. %(reason)s.")
    if count >= _SAMPLE:
        words = _("Will be skipped: about %(count)s. %(reason)s.")
    parts = [words % {"count": intcomma(n), "reason": why.label} for why, n in skips.most_common()]
    if skips.total() < count:
        parts.append(_("The rest go out by themselves."))
    return " ".join(parts)


def coming_skips(run: Run, waiting: QuerySet[Delivery], count: int) -> Counter[Reason]:
    """How the sender will judge these `count` deliveries at their turn, if nothing changes.

    Of a large number only every so many are looked at, since each has a history to read.
    """
    if not (rules := policy.of(run)).is_new:
        return Counter()
    spaced = waiting.alias(place=F("pk") % (count // _SAMPLE + 1)).filter(place=0)
    sample = list(spaced.values_list("subscriber", "due_at")[: 2 * _SAMPLE])
    people = recipients.by_id([pk for pk, _due_at in sample if pk])
    found: Counter[Reason] = Counter()
    by_turn: dict[datetime, list[int]] = defaultdict(list)
    winners_turn = run.test_ends_at or clock.now()
    for pk, due_at in sample:
        turn = winners_turn if due_at == arms.HELD_UNTIL else due_at
        if lifecycle.is_expired(run, turn):
            found[Reason.EXPIRED] += 1
        elif not (person := people.get(pk)):
            found[Reason.ERASED] += 1
        elif why := rules.reason_to_skip(person.subscribed, person.reachability, person.admission):
            found[why] += 1
        else:
            by_turn[turn].append(pk)
    for turn, ids in by_turn.items():
        capped, _undecided = timing.at_cap(run, ids, turn)
        found[Reason.CAPPED] += sum(pk in capped for pk in ids)
    return Counter({why: round(n * count / len(sample)) for why, n in found.items() if n})
