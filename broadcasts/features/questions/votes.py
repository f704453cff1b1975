"""Votes in polls. Telegram names only the poll, so each finds its delivery by that id."""

import logging
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, OuterRef, Q

from broadcasts.botapi.json_types import Json
from broadcasts.composing import questions
from broadcasts.composing.questions import Choice
from broadcasts.features.questions import answer_store
from broadcasts.models import EarlyVote, SentPoll, Update
from subscribers import admission

logger = logging.getLogger(__name__)

# After that, the poll was a test, another program's, or one whose sending is unknown.
_WAITS_FOR = timedelta(hours=1)
_MOST_AT_ONCE = 100


def handle_vote(update: Update, content: Json) -> None:
    _hear(update, update.payload or {})


def _hear(update: Update, payload: Json) -> None:
    vote, state = payload.get("poll_answer"), payload.get("poll", {})
    if not vote and not state.get("is_anonymous"):
        return  # its votes come one by one
    poll_id = str(vote["poll_id"] if vote else state["id"])[:64]
    person = (vote.get("voter_chat") or vote["user"]) if vote else {}
    if not (poll := SentPoll.objects.filter(poll_id=poll_id, run__bot=update.bot_id).first()):
        early = EarlyVote(bot=update.bot, poll_id=poll_id, voter=person.get("id"), payload=payload)
        early.follow(update)
        early.save()
        return
    for delivery in answer_store.sent(pk=poll.delivery_id):
        question = questions.named(questions.POLL, poll.part)
        options = [each for each in answer_store.offered(delivery) if each.question == question]
        if not vote:
            if not admission.barred_among([delivery.subscriber_id or 0]):
                _replace_counts(update, poll, options, state)
            continue
        numbers = vote.get("option_ids") or []  # python-telegram-bot leaves an empty list out
        # An option can come twice in one vote.
        chosen = [option for n, option in enumerate(options) if n in numbers]
        if chosen or not numbers:
            given = answer_store.Given(update, delivery, question, person, chosen)
            answer_store.record(update.bot, [given])


def _replace_counts(update: Update, poll: SentPoll, options: list[Choice], state: Json) -> None:
    poll = SentPoll.objects.select_for_update().get(pk=poll.pk)
    if not poll.outranks(update):
        counts = zip(options, state["options"], strict=False)
        poll.counts = {
            option.key: max(0, int(counted["voter_count"])) for option, counted in counts
        }
        poll.voters = state["total_voter_count"]
        right = [poll.counts.get(option.key, 0) for option in options if option.correct]
        # Counts do not tell who chose which options together.
        is_one_each = sum(poll.counts.values()) == poll.voters
        poll.right = right[0] if len(right) == 1 and is_one_each else None
        poll.follow(update)
        poll.save()


def catch_up(now: datetime) -> None:
    """Counts the votes that overtook the record of their poll."""
    known = Exists(SentPoll.objects.filter(poll_id=OuterRef("poll_id"), run__bot=OuterRef("bot")))
    due = EarlyVote.objects.filter(Q(known) | Q(at__lt=now - _WAITS_FOR)).annotate(is_known=known)
    for early in due.select_related("bot").order_by("pk")[:_MOST_AT_ONCE]:
        with transaction.atomic():
            if EarlyVote.objects.filter(pk=early.pk).delete()[0] and early.is_known:
                _hear_again(early)


def _hear_again(early: EarlyVote) -> None:
    assert early.update_id is not None and early.at
    update = Update(
        bot=early.bot, update_id=early.update_id, is_relayed=early.is_relayed, received_at=early.at
    )
    try:
        with transaction.atomic():
            _hear(update, early.payload)
    except (OperationalError, InterfaceError):
        raise
    except Exception:  # it must not hold up the sweep
        logger.exception("Update %s of %s is malformed", update.update_id, update.bot)
