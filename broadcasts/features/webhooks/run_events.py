"""News of runs and of direct messages."""

from collections.abc import Sequence

from django.conf import settings

from broadcasts.features.webhooks import outbox
from broadcasts.models import Run, Topic, Webhook
from broadcasts.reporting import direct
from broadcasts.reporting.direct_outcomes import Outcome


def announce_run(run: Run) -> None:
    webhook_ids = outbox.wanting(run.bot_id, Topic.RUNS)
    if settings.TELECAST_WEBHOOK_URL:
        webhook_ids.append(Webhook.with_operators.get_or_create(pk=Webhook.OPERATORS)[0].pk)
    outbox.store(webhook_ids, Topic.RUNS, [outbox.News(f"run.{run.state}", {}, run_id=run.pk)])


def wants_outcomes(bot_id: int) -> bool:
    return outbox.is_wanted(bot_id, Topic.MESSAGES)


def announce_outcomes(closed: Sequence[Outcome]) -> None:
    bots = dict(Run.objects.filter(pk__in={row.run_id for row in closed}).values_list("pk", "bot"))
    for bot_id in filter(wants_outcomes, set(bots.values())):
        rows = [row for row in closed if bots[row.run_id] == bot_id]
        messages = direct.as_json([row.direct_id for row in rows])
        news = [
            outbox.News(
                f"message.{row.state}", {"message": messages[row.direct_id]}, row.subscriber_id
            )
            for row in rows
        ]
        outbox.announce(bot_id, Topic.MESSAGES, news)
