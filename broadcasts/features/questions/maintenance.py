"""What the clean-up and erasure remove of answers."""

from collections.abc import Iterator

from django.db.models import Exists, Model, OuterRef, QuerySet

from broadcasts.models import Answer, EarlyVote, Run, SentPoll, Topic, WebhookCall
from subscribers.models import Subscriber


def clean_run(run: Run) -> Iterator[QuerySet[Model]]:
    # A group's member who is not listed cannot be erased, so they are forgotten here.
    listed = Subscriber.objects.filter(bot=run.bot_id, chat_id=OuterRef("voter"))
    run.answers.exclude(group_id=None).filter(~Exists(listed)).update(**Answer.ANONYMOUS)
    yield SentPoll.objects.filter(run=run, voters=0)


def erase(subscriber: Subscriber, route: str) -> None:
    """An erased person's answers still count. A group may have been asked under an earlier id."""
    bot_id, chat_id = subscriber.bot_id, subscriber.chat_id
    chat_ids = list(
        {chat_id, *filter(None, subscriber.deliveries.values_list("chat_id", flat=True))}
    )
    answers = Answer.objects.filter(run__bot=bot_id)
    answers.filter(voter__in=chat_ids).update(**Answer.ANONYMOUS)
    answers.filter(group_id__in=chat_ids).update(group_id=None)
    EarlyVote.objects.filter(bot=bot_id, voter__in=chat_ids).delete()
    calls = WebhookCall.objects.filter(webhook__bot=bot_id, topic=Topic.ANSWERS)
    for each in chat_ids:
        calls.filter(body__answer__chat_id=each).delete()
        calls.filter(body__answer__group_id=each).delete()
