"""Whether a run can be corrected or recalled, and with which message."""

from django.db.models import Q

from broadcasts.botapi import limits
from broadcasts.composing import audience_samples, data, data_truncation, posts
from broadcasts.composing.message import Message, Place
from broadcasts.lists import checks as list_checks
from broadcasts.models import (
    Delivery,
    DirectMessage,
    Run,
    Version,
)
from broadcasts.sending import correction_edits
from subscribers import clock, phrases
from subscribers.errors import Refusal
from subscribers.models import Subscriber
from subscribers.phrases import gettext as _

_MOST_CHECKED = 200


def check_correctable(run: Run) -> None:
    _check_parent(run)
    message = Message.of(run.version)
    if not editable_places(message):
        raise Refusal(phrases.of(message.kind.why_uneditable))


def editable_places(message: Message) -> list[Place]:
    return [place for place, each in message.by_place.items() if not each.kind.why_uneditable]


def check_correction(run: Run, version: Version) -> None:
    """It may read a whole list, so hold no lock."""
    recheck_correction(run, version)
    list_checks.require_correctable(run, Message.of(version))


def recheck_correction(run: Run, version: Version) -> None:
    """Under the lock. It leaves out a list, whose rows never change."""
    check_correctable(run)
    old, new = Message.of(run.version), Message.of(version)
    if old == new:
        raise Refusal(_("The campaign still says what this run sent: edit it first."))
    check_replaceable(run, new)
    if "list" in run.version.audience:
        return
    if run.data:
        fitted = data_truncation.to_fit(new, run.data)
        data.require_for_broadcast(new, fitted)
        some = run.deliveries.order_by("pk").values("subscriber")[:_MOST_CHECKED]
        audience_samples.check(new, Subscriber.objects.filter(pk__in=some), run.bot, fitted)
    elif not data.is_needed(old):  # so its people may have had none
        data.require_for_broadcast(new)
    elif run.is_rolling and set(data.names(new)) - set(data.names(old)):
        _check_against_data(run, new)


def check_replaceable(run: Run, new: Message) -> None:
    """Telegram can edit the messages in a chat, but cannot add one between them."""
    old, is_out = Message.of(run.version), has_reached_anyone(run)
    if len(old.posts) != len(new.posts):
        raise Refusal(_("A correction cannot add or remove a variant of a test."))
    if old.by_place.keys() != new.by_place.keys() and (is_out or _has_unknown(run)):
        raise Refusal(_("A correction cannot add or remove a part. For that, recall it."))
    if is_out and not correction_edits.has_same_shape(old, new):
        raise Refusal(
            _("A correction can replace a file, but not add or remove one. For that, recall it.")
        )
    for place, after in new.by_place.items():
        before = old.by_place.get(place, after)
        if not before.kind.why_uneditable:
            after.kind.check_replaces(before, is_out)
        elif posts.as_written(before) != posts.as_written(after):
            raise Refusal(phrases.of(before.kind.why_uneditable))


def _has_unknown(run: Run) -> bool:
    return run.deliveries.filter(state=Delivery.State.UNKNOWN).exists()


def _check_against_data(run: Run, new: Message) -> None:
    """Checks a sample. A message beyond it whose data falls short fails by itself."""
    ids = run.deliveries.exclude(state=Delivery.State.SKIPPED).values("direct")[:_MOST_CHECKED]
    for message in DirectMessage.objects.filter(pk__in=ids, data__isnull=False):
        for variant in new.variants:
            data.require(new, variant, message.data or {})


def has_reached_anyone(run: Run) -> bool:
    return run.deliveries.filter(Delivery.HAS_ARRIVED | Q(state=Delivery.State.SENDING)).exists()


def check_recall(run: Run) -> None:
    _check_parent(run)
    if run.ended_at and clock.now() - run.ended_at > limits.RECALL_WINDOW:
        raise Refusal(_("Telegram lets a bot delete its messages for only 48 hours."))


def _check_parent(run: Run) -> None:
    if run.campaign.built_in:
        raise Refusal(_("Replies from the inbox cannot be corrected or recalled."))
    if run.parent_id:
        raise Refusal(_("Correct or recall the original run, not its correction or recall."))
    run.require_deliveries()
    if run.recalls().exists():
        raise Refusal(_("Run %d has been recalled.") % run.pk)
