"""Real bots, with the manual's very lines in them, relay their updates."""

import subprocess
import sys
import time
import venv

from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from tests.harness import manual
from tests.harness.data import make_bot, send, settled
from tests.harness.processes import ROOT, Process, wait_for
from tests.harness.table import Finding

_SAMPLES = ROOT / "tests/samples/relay"


def aiogram(install):
    home = install.home / "aiogram"
    venv.create(home, with_pip=True)
    pins = _SAMPLES / "aiogram-requirements.txt"
    subprocess.run([home / "bin/pip", "install", "-qq", "-r", pins], check=True, stdout=sys.stderr)
    install.web()
    install.worker()
    yield from journey(install, home / "bin/python", "aiogram_bot.py", "@dp.")


def journey(install, python, program, mark):
    """`mark` finds the library's own block in the manual."""
    shared, *others = manual.blocks("docs/relay.md", "python")
    (own,) = (block for block in others if mark in block)
    bot = make_bot(updates="relay")
    environment = install.environment(
        TOKEN=bot.token,
        TELECAST_KEY=api_keys.create("Shop", [bot], ["relay"], OPERATOR)[1],
        TELECAST_UPDATES_URL=f"{install.url}/api/v1/bots/{bot.username}/updates",
    )
    command = [python, _SAMPLES / program, shared + own]
    process = Process(command, install.home / f"{program}.log", env=environment)
    try:
        yield from _steps(bot)
    finally:
        process.kill()
    complaints = process.log.read_text()
    yield Finding(f"The bot complained of: {complaints or 'nothing'}", not complaints)


def _steps(bot):
    telegram, person = bot.telegram, bot.subscribers.filter(chat_id=7)

    def becomes(status):
        wait_for(lambda: person.exists() and person.get().status == status, 90)

    def has_read(text):
        wait_for(lambda: any(text in message["text"] for message in telegram.chat(7)))

    bot.links.create(code="poster").tags.add(bot.tags.create(name="walk-in"))
    # With what a real client adds, which a library must give back in Telegram's own shape.
    start = {
        "message_id": 1,
        "date": int(time.time()),
        "chat": {"id": 7, "type": "private", "first_name": "Ann"},
        "from": {"id": 7, "is_bot": False, "first_name": "Ann", "language_code": "en"},
        "text": "/start poster",
        "entities": [{"type": "bot_command", "offset": 0, "length": 6}],
        "link_preview_options": {"is_disabled": True},
    }
    telegram.push({"message": start})
    becomes("active")
    has_read("Welcome to the shop")
    found = (person.get().language, [tag.name for tag in person.get().tags.all()])
    yield Finding(f"/start gave the language and tags {found}", found == ("en", ["walk-in"]))

    settled(send(bot, "News", unsubscribe_button=True))
    news = telegram.chat(7)[-1]
    telegram.act(7, tap="basket", message_id=news["message_id"])
    has_read("The shop saw basket")
    telegram.act(7, tap=news["buttons"][0][0]["callback_data"], message_id=news["message_id"])
    becomes("unsubscribed")
    has_read("You are unsubscribed")
    telegram.push({"message": start | {"date": int(time.time())}})
    becomes("active")
    wait_for(lambda: len(telegram.chat(7)) >= 5)
    telegram.act(7, membership="kicked")
    becomes("blocked")

    read = [message["text"].split()[-1] for message in telegram.chat(7)]
    expected = ["shop", "News", "basket", "return.", "shop"]
    yield Finding(f"Each step had one answer, ending in {read}", read == expected)
