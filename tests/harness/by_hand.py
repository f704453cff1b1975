"""The sender's steps one at a time in this process, for tests of what happens between them."""

import asyncio
from datetime import timedelta
from itertools import count

from django.db import transaction

from broadcasts.bot import updates
from broadcasts.maintenance import sweep
from broadcasts.models import Delivery, Pace, Reply, Run, Sender, Update
from broadcasts.runtime import telegram_client
from broadcasts.sending import bounces, pace, planning, requests, senders
from broadcasts.sending.delivery_claims import Claim
from broadcasts.sending.delivery_results import Recording
from broadcasts.sending.send_task import SendTask
from subscribers import clock
from tests.harness.data import fresh
from tests.harness.processes import wait_for

_update_ids = count(1)


class Hand:
    """Stands in for one send task."""

    def __init__(self, bot):
        self.bot = bot
        self.sender = Sender.objects.create(expires_at=clock.now() + timedelta(hours=1))
        senders.adopt(self.sender, bot.pk)

    @transaction.atomic
    def claim(self):
        due = {run: run.next_due for run in senders.runs_due(clock.now()).filter(bot=self.bot)}
        row = pace.lock(self.bot.pk)
        claimed = Claim(row, due, self.sender.pk, clock.Running(), 0, 1).take()
        row.save()
        return claimed

    def post(self, batch):
        async def post_each():
            async with telegram_client.client() as client:
                return [await requests.post(client, outgoing) for outgoing in batch]

        return asyncio.run(post_each())

    def record(self, results):
        """And marks those who are gone, as the next sweep would."""
        self.record_only(results)
        bounces.settle_due(clock.now())

    @transaction.atomic
    def record_only(self, results):
        row = pace.lock(self.bot.pk)
        Recording(row, self.sender.pk, clock.now()).write(results)
        row.save()

    def send(self):
        self.record(self.post(self.claim()))

    def let_time_pass(self):
        """As if every hold and wait were over."""
        Pace.objects.update(hold_until=None, next_send_at=None, next_free_at=None, chats={})
        Reply.objects.update(due_at=clock.now())
        Delivery.objects.filter(due_at__gt=clock.now()).update(due_at=clock.now())

    def lapse(self):
        """Its lease runs out, and the sweep notices."""
        Sender.objects.filter(pk=self.sender.pk).update(
            expires_at=clock.now() - timedelta(seconds=1)
        )
        sweep.sweep()


def drained(run):
    """Run send tasks and sweeps here, until the run has ended or paused."""

    def is_settled():
        planning.work_on(run.pk, seconds=60)
        SendTask("by hand", should_stop=lambda: False).run()
        sweep.sweep()
        return fresh(run).ended_at or run.state == Run.State.PAUSED

    wait_for(is_settled, 60)
    return run


def hear(bot, chat_id, text="", ago=timedelta(), kind="message", is_handled=True, **fields):
    """An update from a person, or from a group if the id is negative."""
    names = {name: fields.pop(name) for name in ("username", "first_name") if name in fields}
    chat = {"id": chat_id, "type": "private" if chat_id > 0 else "group", **names}
    event = {"chat": chat, "date": int((clock.now() - ago).timestamp()), "text": text, **fields}
    payload = {"update_id": next(_update_ids), kind: {"message_id": 1, **event}}
    updates.store(bot, payload)
    if is_handled:
        updates.handle(Update.objects.get(bot=bot, update_id=payload["update_id"]).pk)
