from broadcasts.bot import updates
from broadcasts.features.inbox import downloads
from broadcasts.models import Incoming, Update
from tests.harness.data import make_bot
from tests.harness.files import upload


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
