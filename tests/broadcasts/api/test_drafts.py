"""A campaign is read back as a draft, which PUT takes unchanged and PATCH changes in part."""

from functools import partial

import pytest
from django.core.files.base import ContentFile

from broadcasts.composing import versions
from broadcasts.models import Attachment, AuditEntry, Campaign
from tests.harness.api import caller, refusal
from tests.harness.approving import approve, require_approval
from tests.harness.at_once import at_once
from tests.harness.data import fresh, make_bot, make_campaign
from tests.harness.full_campaigns import contents, make_full, make_samples
from tests.harness.posts import following, written

# No request can make these, so a PUT leaves them as they are.
KEPT = {"Campaign.selection", "Part.copy_of", "Attachment.position"}


def with_files_of(original):
    """A campaign that has nothing of the original but its uploads."""
    blank = make_campaign(original.bot, "Blank", name="Blank", selection=original.selection)
    for file in reversed(Attachment.objects.filter(part__campaign=original)):
        file.pk, file.part = None, blank.first_part
        file.save()
    return blank


@pytest.fixture
def bot(db, settings):
    settings.PUBLIC_URL = "https://telecast.example.org"
    return make_bot(people=3, paid=True, updates="poll")


@pytest.fixture
def full(bot):
    return make_full(bot)


@pytest.fixture
def samples(bot):
    return make_samples(bot)


@pytest.fixture
def call(bot):
    call = caller(bot)
    return lambda method, campaign, body=None: call(f"{method} /campaigns/{campaign.pk}", body)


def test_a_draft_carries_every_field_to_another_campaign(samples, call):
    for sample in samples:
        draft, blank = call("GET", sample).json()["draft"], with_files_of(sample)

        answer = call("PUT", blank, draft)

        assert answer.json().get("draft") == draft, answer.json()
        assert contents(blank, but=KEPT) == contents(sample, but=KEPT)


def test_putting_it_back_changes_nothing_and_keeps_its_approval(bot, samples, call):
    approvals = [approve(sample) for sample in samples]
    post = make_campaign(bot, "", copy_of={"chat_id": 1, "message_id": 1}, test_share=50)
    samples[1].first_part.buttons.update(row=3)

    for sample in [*samples, post]:
        before = contents(sample)
        assert call("PUT", sample, call("GET", sample).json()["draft"]).status_code == 200
        assert call("PATCH", sample, {}).status_code == 200
        assert contents(sample) == before

    assert [fresh(each).state for each in approvals] == ["approved"] * 2
    assert not AuditEntry.objects.filter(action="edit").exists()


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("changes", "fields"),
    [
        ({"text": "Typo fixed"}, {"text": "Typo fixed"}),
        ({"expires_after_hours": None}, {"expires_after_hours": None}),
        ({"test": {"share": 50}}, {"test_share": 50}),
        ({"tags": [], "selection": False}, {"tags": [], "selection": {}}),
        ({"utm_campaign": None, "example_data": None}, {"utm_campaign": "", "example_data": {}}),
    ],
)
def test_a_patch_changes_only_what_it_names(full, call, changes, fields):
    expected = [(n, fields.get(n.removeprefix("Campaign."), old)) for n, old in contents(full)]
    if "text" in fields:
        expected[expected.index(("Part.text", full.first_part.text))] = (
            "Part.text",
            fields["text"],
        )

    assert call("PATCH", full, changes).status_code == 200
    assert contents(full) == expected


@pytest.mark.any_database
def test_a_patch_is_checked_with_the_rest_of_the_draft(full, call):
    before = contents(full)

    assert refusal(call("PATCH", full, {"tag": ["vip"]})) == (422, "tag")
    assert refusal(call("PATCH", full, {"text": None})) == (422, "text")
    assert refusal(call("PATCH", full, {"text": "x" * 2000}))[0] == 422  # a caption
    assert refusal(call("PATCH", full, {"goal": None})) == (422, "test")
    assert refusal(call("PATCH", full, {"buttons": [{"label": "Go"}]})) == (422, "buttons.0")
    assert contents(full) == before
    assert call("PATCH", full, {"arms": []}).json()["draft"]["test"] is None


@pytest.mark.any_database
def test_a_put_keeps_what_it_does_not_know_of(full, call):
    assert call("PUT", full, {"text": "New"}).status_code == 200

    assert (fresh(full).expires_after_hours, full.goal_event) == (6, "purchase")
    assert full.selection and Attachment.objects.filter(part__campaign=full).count() == 1


@pytest.mark.any_database
def test_files_move_with_their_message(bot, call):
    campaign = written(bot, parts=following("Two", "Three"))
    for part in campaign.parts.all()[1:]:
        file = ContentFile(b"x", "file")
        part.attachments.create(file=file, kind="document", file_name=part.text)

    parts = call("GET", campaign).json()["draft"]["parts"]
    call("PATCH", campaign, {"parts": parts[1:]})

    assert list(Attachment.objects.values_list("part__text", "file_name")) == [("Three", "Three")]


@pytest.mark.any_database
def test_a_new_campaign_is_refused_what_it_would_silently_lack(bot, full, call):
    draft, create = call("GET", full).json()["draft"], partial(caller(bot), "POST ~/campaigns")

    assert refusal(create({"text": "Hi", "files": draft["files"]})) == (422, "files.0")
    assert refusal(create({"text": "Hi", "selection": draft["selection"]})) == (422, "selection")


@pytest.mark.any_database
def test_a_faulty_draft_is_read_and_mended(bot, call):
    campaign = make_campaign(require_approval(bot), "{{ no_such_field }}")
    campaign.first_part.buttons.create(label="Only", kind="option")

    found = call("GET", campaign).json()

    assert found["needs_approval"] and found["draft"]["poll"]["options"][0]["label"] == "Only"
    assert refusal(call("PATCH", campaign, {"text": "Mended"})) == (422, "poll.options")
    assert call("PATCH", campaign, {"text": "Mended", "poll": None}).status_code == 200
    assert versions.draft(fresh(campaign))


def test_patches_at_one_moment_all_count(bot, call):
    campaign, options = make_campaign(bot), ["silent", "pin", "protected"]

    at_once(*(partial(call, "PATCH", campaign, {name: True}) for name in options))

    assert Campaign.objects.values_list(*options).get() == (True, True, True)
