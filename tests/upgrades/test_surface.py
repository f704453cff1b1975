"""A program written against a release keeps working."""

import re
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from broadcasts import old_names
from broadcasts.api.drafts import ButtonIn, Draft
from broadcasts.composing import digests, versions
from broadcasts.composing.message import Message
from subscribers.models import Bot
from tests.harness.data import make_campaign
from tests.upgrades import surface

pytestmark = pytest.mark.any_database
RELEASED = Path(__file__).with_name("release-1-surface.txt").read_text().splitlines()


def takes_the_same_calls(old, new):
    """The old parameters keep their places and defaults, and new ones are optional and last."""

    def bare(names):
        return [name.strip(":=") for name in names]

    by_position = [name for name in old if name[0] not in ":*"]
    if bare(new[: len(by_position)]) != bare(by_position):
        return False
    if any(name.startswith(":") for name in new[: len(by_position)]):
        return False
    required = [name for name in new if not name.endswith(("=", "*"))]
    was_required = [name for name in old if not name.endswith(("=", "*"))]
    return set(bare(old)) <= set(bare(new)) and set(bare(required)) <= set(bare(was_required))


@pytest.mark.parametrize(
    ("new", "is_fine"),
    [
        ("a b= :c=", True),
        ("a= b= d= :c= :e=", True),
        ("a d= b= :c=", False),
        ("a b :c=", False),
        ("a :b= :c=", False),
        ("a b= :c= :e", False),
        ("a b=", False),
    ],
)
def test_what_counts_as_the_same_calls(new, is_fine):
    assert takes_the_same_calls(["a", "b=", ":c="], new.split()) == is_fine


def test_every_released_name_takes_the_same_calls():
    released = re.findall(r"(?m)^name (\S+)( \(.*\))?$", "\n".join(RELEASED))
    broken = []
    for name, taken in released:
        try:
            now = surface.parameters(resolve_name(name))
        except (ImportError, AttributeError):
            broken.append(f"{name} is gone")
            continue
        if taken and not takes_the_same_calls(taken.strip(" ()").split(), now or []):
            broken.append(f"{name}{taken} now takes {now}")

    assert len(released) > 1500
    assert not broken, "\n".join(broken)


def test_every_released_command_setting_task_and_route_is_there():
    released = {line for line in RELEASED if not line.startswith("name ")}

    assert {line.split()[0] for line in released} == {
        "command",
        "variable",
        "task",
        "route",
        "api",
        "field",
    }
    assert set(map(_apps_sorted, released)) - set(map(_apps_sorted, surface.the_rest())) == set()


def _apps_sorted(line):
    """Django lists the apps in a route as they were registered, and their order means nothing."""
    return re.sub(r"(?<=<app_label>)[\w|]+", lambda apps: str(sorted(apps[0].split("|"))), line)


def test_an_old_path_gives_the_very_same_object():
    for old, new in old_names.MOVED.items():
        find = resolve_name if ":" in old else import_module
        assert find(f"broadcasts.{old}") is find(f"broadcasts.{new}")


def test_renamed_fields_answer_to_their_old_names():
    from broadcasts.sending.parcels import Consignment, Parcel, Result

    content = Consignment(Bot(), "token", Message({}))

    assert Result(parcel=Parcel(consignment=content)).parcel.consignment is content


def test_a_versions_digest_is_the_one_that_the_first_release_gave(bot):
    campaign = make_campaign(bot, "Hello <b>you</b>", silent=True, expires_after_hours=2)
    campaign.buttons.create(label="Go", value="https://example.org")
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
