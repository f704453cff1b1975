from collections.abc import Iterator

from django.db.models import Count, Sum

from broadcasts.models import ConsentBatch, Webhook, WebhookCall
from broadcasts.registry import Gauge


def gauges() -> Iterator[Gauge]:
    active = Webhook.objects.filter(active=True)
    calls = WebhookCall.objects.filter(webhook__in=active, state=WebhookCall.State.WAITING)
    made = dict(calls.values_list("webhook").annotate(Count("pk")))
    packed = dict(ConsentBatch.objects.values_list("webhook").annotate(Sum("left")))
    rows = list(active.values_list("bot__username", "pk", "failures"))
    waiting = [(bot, pk, made.get(pk, 0) + packed.get(pk, 0)) for bot, pk, _failures in rows]
    yield Gauge("webhook_waiting_calls", "Not yet accepted", "bot webhook", waiting)
    yield Gauge("webhook_failures", "Failed attempts in a row", "bot webhook", rows)
