import pytest

from broadcasts.bot import updates
from broadcasts.features.inbox import downloads
from broadcasts.models import Incoming, TaskLease, Update
from tests.harness.data import make_bot
from tests.harness.files import upload
from tests.harness.processes import wait_for


def test_a_dead_download_holds_up_no_other_bot_and_ends_with_its_task(db):
    stuck, healthy = make_bot(updates="relay"), make_bot(updates="relay")
    for bot in (stuck, healthy):
        updates.store(bot, bot.telegram.act(1, file=upload("document", b"receipt")))
        updates.handle(Update.objects.get(bot=bot).pk)
    stuck.telegram.fail(method="download", delay=30)
    files = Incoming.objects.order_by("pk").values_list("file_state", "attempts")

    downloads._fetch_due(seconds_left=lambda: 0 if ("stored", 1) in files.all() else 1)
    assert list(files.all()) == [("waiting", 0), ("stored", 1)]

    stuck.telegram.configure(faults=[])
    downloads.work()
    assert list(files.all()) == [("stored", 1)] * 2


@pytest.mark.any_database
def test_a_worker_that_stops_gives_its_open_download_back(db, install):
    bot = make_bot(updates="relay")
    bot.telegram.fail(method="download", delay=30)
    worker = install.worker("-c", "2", queues="fast")
    updates.store(bot, bot.telegram.act(1, file=upload("document", b"receipt")))
    wait_for(Incoming.objects.filter(file_state="fetching").exists)
    worker.stop()

    assert Incoming.objects.values_list("file_state", "attempts").get() == ("waiting", 0)
    assert TaskLease.objects.get().lease_token is None
