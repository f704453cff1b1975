"""The manual's examples work as they are written, and what it names exists."""

import os
import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from django.core.management import get_commands, load_command_class
from django.test import Client

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.features.hooks import hooks
from broadcasts.models import Campaign
from broadcasts.team import api_keys
from broadcasts.team.actors import Actor
from subscribers.models import Route
from tests.harness import feeds, manual
from tests.harness.api import caller
from tests.harness.data import make_bot, make_staff, new_token
from tests.harness.processes import ROOT, program, wait_for
from tests.harness.telegram import Telegram

pytestmark = pytest.mark.any_database

# A shell block is run unless it installs something, needs root, Docker or PostgreSQL, or starts a
# server. The drills and the tests of `up` and of backups do those things.
NOT_RUN = re.compile(r"\b(make|sudo|docker|pg_restore|gunicorn|telecast up|botapi\.simulator)\b")

STAND_INS = f"""
set -euo pipefail
telecast() {{ '{sys.executable}' '{ROOT}/manage.py' "$@"; }}
curl() {{ command curl --silent --show-error --fail-with-body "$@"; }}
"""
CHAT_ID = 5012345671

# What that chat must have got once a page's examples have run.
ARRIVES = {
    "docs/commands.md": "Hello Sample",
    "docs/api.md": "The sale starts today",
    "docs/api-campaigns.md": "What would you like?",
    "docs/direct-messages.md": "Hello",
    "docs/how-to/team-alerts.md": "The disk of db1 is 95% full",
    "docs/liquid.md": "2 × Green tea, €4.50",
}


def runnable(page):
    return [block for block in manual.blocks(page, "sh") if not NOT_RUN.search(block)]


def what_the_reader_has(page):
    """The bot `your_bot`, one subscriber, a key, and the page's message as campaign 7."""
    bot, staff = make_bot(username="your_bot", updates="relay"), make_staff()
    actor = Actor.of_user(Route.ADMIN, staff)
    person = {"first_name": "Sample", "attributes": {"points": "120"}}
    caller(bot)(f"PUT /bots/your_bot/subscribers/{CHAT_ID}", person)
    text, *_others = manual.blocks(page, "liquid") or ["Hello"]
    campaign = Campaign.objects.create_with_text(text, pk=7, bot=bot, name="Sample")
    hook = hooks.new_secret(campaign, actor)
    campaigns.publish(versions.draft(campaign), actor)
    key = api_keys.create("Shop", [bot], list(api_keys.SCOPES), actor)[1]
    return bot, {"KEY": key, "HOOK_SECRET": hook}


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in manual.PAGES if runnable(page) or page in ARRIVES]
)
def test_its_examples_work(page, install, worker, web, tmp_path):
    program("curl", "curl")
    if page == "docs/commands.md":  # which starts with nothing
        token = new_token()
        telegram, variables = Telegram(token.partition(":")[0]), {"TOKEN": token}
    else:
        bot, variables = what_the_reader_has(page)
        telegram = bot.telegram
    (tmp_path / "list.csv").write_text(f"chat_id,first_name\n{CHAT_ID},Sample\n")
    script = "\n".join([runnable("docs/api.md")[0], *runnable(page)])

    with feeds.site() as blog:
        blog.posts = [feeds.post(1)]
        addresses = {
            "https://telecast.example.org": install.url,
            "https://blog.example.org/feed.xml": blog.url,
            "http://127.0.0.1:8081": install.settings["TELEGRAM_API_URL"],
        }
        for written, real in addresses.items():
            script = script.replace(written, real)
        for address in re.findall(r"https?://[^\s\"']+", script):
            assert address.startswith(tuple(addresses.values())), (
                "it must stay on the test's servers"
            )
        done = subprocess.run(
            ["bash", "-c", STAND_INS + script],
            cwd=tmp_path,
            env=install.environment(TELECAST_ALLOWED_NETWORKS="127.0.0.1", **variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-1000:]
    if words := ARRIVES.get(page):
        wait_for(lambda: any(words in message["text"] for message in telegram.received()))


def test_its_links_lead_somewhere():
    broken, linked = [], {"README.md"}
    for page in manual.PAGES:
        for link in manual.links(page):
            scheme, _host, path, _query, anchor = urlsplit(unquote(link))
            if scheme:
                continue
            target = os.path.normpath(os.path.join(page, "..", path)) if path else page
            linked.add(target)
            if not (ROOT / target).exists() or (anchor and anchor not in manual.anchors(target)):
                broken.append(f"{page}: {link}")

    assert not broken, "\n".join(broken)
    assert set(manual.PAGES) <= linked


def test_its_commands_and_flags_exist():
    """Also in running text, and in the blocks that are not run."""
    lines = [
        line
        for page in manual.PAGES
        for line in [*manual.code_spans(page), *"".join(manual.blocks(page, "sh")).splitlines()]
    ]
    rows = re.findall(r"^\| `(\w.*?)`", (ROOT / "docs/commands.md").read_text(), re.M)
    used = re.findall(r"(?<![\w-] )\btelecast ([a-z_]+)(.*)", "\n".join(lines))
    used += re.findall(r"(?:bin/|web |&& )telecast ([a-z_]+)(.*)", "\n".join(lines))
    used += [row.partition(" ")[::2] for row in rows]

    def flags_of(parser):
        verbs = [a.choices for a in parser._actions if isinstance(a.choices, dict)]
        inner = (flags_of(each) for choices in verbs for each in choices.values())
        return set(parser._option_string_actions).union(*inner)

    assert len(used) > 30
    for name, rest in used:
        assert name in get_commands()
        parser = load_command_class(get_commands()[name], name).create_parser("telecast", name)
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags_of(parser), name


def test_its_routes_exist(db):
    def shape(path):
        return re.sub(r"\{\w+\}", "{}", path.removeprefix("/api/v1"))

    paths = Client().get("/api/v1/openapi.json").json()["paths"]
    routes = {shape(path): set(methods) for path, methods in paths.items()}
    spans = "\n".join(span for page in manual.PAGES for span in manual.code_spans(page))
    named = re.findall(r"^(?:([A-Z]+) )?(/[^\s?]*\{[^\s?]*)", spans, re.M)

    assert len(named) > 50
    for method, path in named:
        assert shape(path) in routes
        assert not method or method.lower() in routes[shape(path)], path


def test_its_italics_are_labels_of_the_admin():
    folders = ("templates", "broadcasts", "subscribers")
    files = [
        f for name in folders for f in (ROOT / name).rglob("*") if f.suffix in (".py", ".html")
    ]
    source = "".join(f.read_text() for f in files if "migrations" not in f.parts).lower()

    unknown = [
        f"{page}: {label}"
        for page in manual.PAGES
        for words in manual.italics(page)
        for label in words.split(" → ")
        if not re.search(rf"""["'>]{re.escape(label.lower().rstrip("…"))}…?["'<]""", source)
    ]

    assert not unknown, "\n".join(unknown)
