"""Files from a self-hosted Bot API server, which keeps them on its disk and serves none."""

import pytest
from django.core.files.storage import default_storage

from broadcasts.bot import updates
from broadcasts.botapi import server_files
from broadcasts.features.inbox import downloads
from broadcasts.models import Incoming, Update
from subscribers import clock
from tests.harness.data import make_bot
from tests.harness.files import upload
from tests.harness.processes import free_port, is_listening, wait_for

pytestmark = pytest.mark.any_database


@pytest.fixture
def send_file(db, install, settings, tmp_path):
    def through_server_with(*options):
        port = free_port()
        command = ("broadcasts.botapi.simulator", "--port", port, "--dir", tmp_path, *options)
        install.spawn("simulator", *command)
        wait_for(lambda: is_listening(port))
        settings.TELEGRAM_API_URL = f"http://127.0.0.1:{port}"
        bot = make_bot(updates="poll")
        updates.store(bot, bot.telegram.act(7, file=upload("document", b"receipt")))
        updates.handle(Update.objects.get().pk)

    return through_server_with


def fetched():
    """The file's content, or else its state after the last attempt."""
    while Incoming.objects.exclude(fetch_at=None).update(fetch_at=clock.now()):
        downloads.work()
    if not (row := Incoming.objects.get()).has_file:
        return row.file_state
    with default_storage.open(row.file_path) as file:
        return file.read()


def test_a_local_servers_file_is_read_where_it_says(send_file):
    send_file("--local")

    assert fetched() == b"receipt"


def test_another_servers_file_is_read_from_its_folder(send_file, tmp_path, settings):
    settings.TELEGRAM_API_DIR = tmp_path
    send_file()

    assert fetched() == b"receipt"


def test_staff_are_told_of_a_folder_that_is_not_shared(send_file):
    send_file()

    assert fetched() == "unshared" and "TELEGRAM_API_DIR" in Incoming.objects.get().note


@pytest.mark.parametrize(
    ("named", "found"),
    [
        ("/in/its/container/1:a/photos/file_0", "1:a/photos/file_0"),
        ("/in/its/container/1~a/photos/file_0", "1~a/photos/file_0"),
        ("photos/file_0", "1:a/photos/file_0"),
        ("{}/other", None),
        ("{}/1:a/../other", None),
        ("../other", None),
        ("{}/1:a/link", None),
    ],
)
def test_only_the_bots_own_folder_is_read_wherever_it_is_mounted(tmp_path, named, found):
    for name in ("1:a/other", "other", found or "other"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "1:a/link").symlink_to(tmp_path / "other")

    path = server_files.on_disk(named.format(tmp_path), "1:a", tmp_path)

    assert path == (found and tmp_path / found)
