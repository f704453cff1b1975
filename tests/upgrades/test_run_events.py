"""News that was waiting for TELECAST_WEBHOOK_URL when its install was upgraded."""

from datetime import timedelta

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from broadcasts.features.webhooks import caller
from broadcasts.models import Webhook, WebhookCall
from subscribers import clock
from tests.harness.receiver import receiver
from tests.harness.webhooks import bodies
from tests.upgrades import releases


def test_it_keeps_its_id_attempts_and_pause(throwaway_db, install, settings, tmp_path):
    releases.load(1, install, settings, tmp_path)
    old = MigrationExecutor(connection).migrate([("broadcasts", "0038_item_pictures")]).apps
    run = old.get_model("broadcasts", "Run").objects.earliest("pk")
    later = clock.now() + timedelta(hours=1)
    event = old.get_model("broadcasts", "RunEvent").objects.create(
        run_id=run.pk, state="paused", attempts=2, due_at=clock.now(), held_until=later
    )
    call_command("migrate", verbosity=0)

    assert Webhook.with_operators.filter(held_until=later).update(held_until=None) == 1
    with receiver() as server:
        settings.TELECAST_WEBHOOK_URL = server.url
        caller.work(stay_seconds=0)
    (news,) = bodies(server)
    assert (news["id"], news["event"], news["run"]["id"]) == (str(event.pk), "run.paused", run.pk)
    assert WebhookCall.objects.values_list("state", "attempts").get() == ("accepted", 3)
