"""Sends direct messages, and reads what became of them."""

from uuid import uuid4

from broadcasts.campaigns import campaigns, direct, direct_batches
from broadcasts.composing import versions
from broadcasts.models import Delivery
from broadcasts.reporting.direct import as_json
from broadcasts.team.actors import OPERATOR
from tests.harness.data import make_campaign
from tests.harness.processes import wait_for


def published(bot, text="Order {{ data.order }}", tags=(), **fields):
    campaign = make_campaign(bot, text, **fields)
    campaign.tags.set(tags)
    campaigns.publish(versions.draft(campaign), OPERATOR)
    return campaign


def message(campaign, chat_id, key=None, **data):
    order = direct_batches.Order(key or str(uuid4()), chat_id, data or {"order": 1})
    return direct.send(campaign, order, OPERATOR).message_id


def many(campaign, chat_ids, prefix=""):
    """Each has its place in the list as `data.order`."""
    prefix = prefix or str(uuid4())
    orders = [
        direct_batches.Order(f"{prefix}-{n}", chat, {"order": n}) for n, chat in enumerate(chat_ids)
    ]
    results = []
    for start in range(0, len(orders), direct.MOST_IN_BATCH):
        results += direct.send_many(
            campaign, orders[start : start + direct.MOST_IN_BATCH], OPERATOR
        )
    return [result.message_id for result in results]


def outcome(message_id):
    found = as_json([message_id])[message_id]
    return f"{found['state']} {found['reason']}".strip()


def all_closed(seconds=60):
    wait_for(lambda: not Delivery.objects.filter(state__in=Delivery.OPEN).exists(), seconds)


def send_all(hand):
    """With a `Hand`, until nothing is claimed any more."""
    hand.let_time_pass()
    while batch := hand.claim():
        hand.record(hand.post(batch))
        hand.let_time_pass()
