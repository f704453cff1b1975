"""The product's Celery app with the fault that FAULT names."""

import os
import signal
import time

import django
from django.db import OperationalError
from kombu import Producer

from config.celery import app  # noqa: F401

django.setup()


def twice():
    publish = Producer.publish

    def publish_twice(*arguments, **options):
        publish(*arguments, **options)
        return publish(*arguments, **options)

    Producer.publish = publish_twice


def poison():
    from broadcasts.sending import requests

    post = requests.post

    async def post_or_die(client, outgoing):
        if "Poison" in outgoing.content.message.variants[""]["text"]:
            os.kill(os.getpid(), signal.SIGKILL)
        return await post(client, outgoing)

    requests.post = post_or_die


def ailing():
    from broadcasts.scheduling import firing

    def fail_or_hang(schedule_id):
        if schedule_id == 1:
            raise OperationalError
        time.sleep(60)

    firing.fire = fail_or_hang


def forgetful():
    """Breaks the engine as its peers are broken: what a dead task had claimed is sent again."""
    from broadcasts.models import Run
    from broadcasts.sending import senders

    def put_back(bot_id, now):
        for run in Run.objects.filter(bot=bot_id):
            senders._orphans(run).update(state="pending")

    senders._clear_up_after_dead_sender = put_back


globals()[os.environ["FAULT"]]()
