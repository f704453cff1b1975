"""A program written against a release keeps working."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from broadcasts.api.draft_shapes import ButtonIn, Draft
from broadcasts.composing import digests, versions
from broadcasts.composing.message import Message
from subscribers.models import Bot
from tests.harness.data import make_campaign
from tests.upgrades import surface

pytestmark = pytest.mark.any_database

# Pages that others have replaced. No program depends on them.
REPLACED = {"route /admin/broadcasts/run/compare/", "route /admin/subscribers/subscriber/growth/"}
REPLACED |= {"route /admin/subscribers/subscriber/add/"}


@pytest.mark.parametrize("release", [1, 2, 3])
def test_every_released_command_setting_task_and_route_is_there(release):
    released = Path(__file__).with_name(f"release-{release}-surface.txt").read_text().splitlines()
    kinds = {"command", "variable", "task", "route", "api", "field"}

    assert {line.split()[0] for line in released} >= kinds
    assert set(map(_apps_sorted, released)) - set(map(_apps_sorted, surface.lines())) <= REPLACED


def _apps_sorted(line):
    """Django lists the apps in a route as they were registered, and their order means nothing."""
    return re.sub(r"(?<=<app_label>)[\w|]+", lambda apps: str(sorted(apps[0].split("|"))), line)


def test_a_versions_digest_is_the_one_that_the_first_release_gave(bot):
    campaign = make_campaign(bot, "Hello <b>you</b>", silent=True, expires_after_hours=2)
    campaign.first_part.buttons.create(label="Go", value="https://example.org")
    campaign.bot = Bot(pk=1)

    assert (
        versions.draft(campaign).digest
        == "5073c1ba75732db688de3ac27dac4c33af536b828e2ed342b7d72e3acf776e5c"
    )


def test_a_requests_hash_is_the_one_that_the_first_release_gave():
    draft = Draft(text="Hello", buttons=[{"label": "Go", "value": "https://example.org"}])

    assert (
        digests.digest(draft.as_hashed())
        == "475bb6352e25fa94ecb7ede55692c4800f0af438b9549cb06c00e768d52c6cd9"
    )


def test_a_new_field_of_a_message_counts_only_when_it_is_used():
    @dataclass(frozen=True)
    class Later(Message):
        stickers: list = field(default_factory=list)

    assert Later({}).as_stored() == Message({}).as_stored()
    assert Later({}, stickers=["more"]).as_stored()["stickers"] == ["more"]


def test_a_new_field_of_a_request_counts_only_when_it_is_used():
    class LaterButton(ButtonIn):
        colour: str = ""

    class LaterDraft(Draft):
        buttons: list[LaterButton] = []
        service: bool = False

    button = {"label": "Go", "value": "https://example.org"}
    old = Draft(text="Hello", buttons=[button]).as_hashed()

    assert LaterDraft(text="Hello", buttons=[button], service=False).as_hashed() == old
    assert LaterDraft(text="Hello", buttons=[button], service=True).as_hashed() != old
    assert LaterDraft(text="Hello", buttons=[button | {"colour": "red"}]).as_hashed() != old
