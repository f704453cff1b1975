"""A campaign is read back as a draft, which PUT takes unchanged and PATCH changes in part."""

from datetime import UTC, datetime
from functools import partial

import pytest
from django.core.files.base import ContentFile

from broadcasts.composing import posts, versions
from broadcasts.models import Attachment, AuditEntry, Button, Campaign, Part, Translation
from tests.harness.api import caller, refusal
from tests.harness.approving import approve, require_approval
from tests.harness.at_once import at_once
from tests.harness.data import fresh, make_bot, make_campaign
from tests.harness.files import attach, photo
from tests.harness.posts import following, written

MODELS = (Campaign, Part, Translation, Attachment, Button)
# Which row it is and where it belongs, and what has become of a campaign.
NOT_WRITTEN = {"id", "bot", "campaign", "part", "automation", "built_in", "created_by"}
NOT_WRITTEN |= {"updated_at", "published", "archived", "direct_paused"}
# No request can make these, so a PUT leaves them as they are.
KEPT = {"Campaign.selection", "Campaign.copy_of", "Attachment.position"}


def fields_of(model):
    fields = [*model._meta.concrete_fields, *model._meta.many_to_many]
    return {f"{model.__name__}.{f.name}": f for f in fields if f.name not in NOT_WRITTEN}


def rows_of(campaign):
    messages = posts.by_place(posts.stored(Campaign.objects.get(pk=campaign.pk))).values()
    return [row for message in messages for row in (message.holder, *message.rows)]


def contents(campaign, but=()):
    return [
        (name, field.value_from_object(row))
        for row in rows_of(campaign)
        for name, field in fields_of(type(row)).items()
        if name not in but
    ]


def with_files_of(original):
    """A campaign that has nothing of the original but its uploads."""
    blank = make_campaign(original.bot, "Blank", name="Blank", selection=original.selection)
    for file in reversed(original.attachments.all()):
        file.pk, file.campaign, file.part = None, blank, None
        file.save()
    return blank


@pytest.fixture
def bot(db, settings):
    settings.PUBLIC_URL = "https://telecast.example.org"
    return make_bot(people=3, paid=True, updates="poll")


@pytest.fixture
def full(bot):
    """As the admin would store it."""
    campaign = make_campaign(
        bot,
        "<b>Which</b> one?",
        example_data={"price": 5},
        selection={"search": "Ada"},
        link_preview=False,
        **dict.fromkeys(["silent", "protected", "pin", "unsubscribe_button"], True),
        **dict.fromkeys(["item_picture", "track_clicks", "urgent", "paid"], True),
        expires_at=datetime(2100, 1, 2, 3, 4, 5, 678901, UTC),
        expires_after_hours=6,
        utm_campaign="spring",
        test_share=40,
        test_hours=1.5,
        test_by="goal",
        goal_event="purchase",
        goal_days=3,
    )
    rule = [{"field": "language", "operator": "is", "value": "de"}]
    for prefix in ("", "excluded_"):
        getattr(campaign, f"{prefix}tags").add(bot.tags.create(name=f"{prefix}vip"))
        segment = bot.segments.create(name=f"{prefix}German", conditions=rule)
        getattr(campaign, f"{prefix}segments").add(segment)
    campaign.translations.create(language="de", text="Welches?")
    campaign.buttons.create(label="Shop", value="https://example.org", style="success", row=0)
    campaign.buttons.create(label="Red", kind="answer", tag="red", row=200)
    campaign.buttons.create(label="Rot", kind="answer", language="de", row=200)
    attach(campaign, photo())

    poll = campaign.parts.create(position=1, text="Which days?", multiple_answers=True)
    campaign.translations.create(part=poll, language="de", text="Welche Tage?")
    option = partial(campaign.buttons.create, part=poll, kind="option")
    option(label="Monday", value="mon", tag="early")
    option(label="Friday")
    option(label="Montag", language="de")
    option(label="Freitag", language="de")

    campaign.parts.create(arm=1, text="Other words")
    album = campaign.parts.create(arm=1, position=1, text="Pictures")
    for position, colour in enumerate(["red", "blue"]):
        file = attach(campaign, photo(colour))
        file.part, file.position = album, position
        file.save()
    return campaign


@pytest.fixture
def samples(bot, full):
    """Some fields rule out others."""
    poll = make_campaign(bot, "Happy?", service=True, multiple_answers=True)
    for label in ("Yes", "No"):
        poll.buttons.create(label=label, kind="option")
    return [full, poll]


@pytest.fixture
def call(bot):
    call = caller(bot)
    return lambda method, campaign, body=None: call(f"{method} /campaigns/{campaign.pk}", body)


def test_the_samples_use_every_field(samples):
    """So a new field fails here, and then below until a draft has it."""
    fields = {name: field for model in MODELS for name, field in fields_of(model).items()}
    used = {
        name
        for sample in samples
        for name, value in contents(sample)
        if value not in (fields[name].get_default(), [], "", None)
    }
    tables = {each.related_model for each in Part._meta.related_objects}

    assert fields.keys() - used == {"Campaign.copy_of"} and tables <= set(MODELS)


def test_a_draft_carries_every_field_to_another_campaign(samples, call):
    for sample in samples:
        draft, blank = call("GET", sample).json()["draft"], with_files_of(sample)

        answer = call("PUT", blank, draft)

        assert answer.json().get("draft") == draft, answer.json()
        assert contents(blank, but=KEPT) == contents(sample, but=KEPT)


def test_putting_it_back_changes_nothing_and_keeps_its_approval(bot, samples, call):
    approvals = [approve(sample) for sample in samples]
    post = make_campaign(bot, "", copy_of={"chat_id": 1, "message_id": 1}, test_share=50)
    samples[1].buttons.update(row=3)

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
    assert full.selection and full.attachments.count() == 1


@pytest.mark.any_database
def test_files_move_with_their_message(bot, call):
    campaign = written(bot, parts=following("Two", "Three"))
    for part in campaign.parts.all():
        file = ContentFile(b"x", "file")
        part.attachments.create(campaign=campaign, file=file, kind="document", file_name=part.text)

    parts = call("GET", campaign).json()["draft"]["parts"]
    call("PATCH", campaign, {"parts": parts[1:]})

    assert list(campaign.attachments.values_list("part__text", "file_name")) == [("Three", "Three")]


@pytest.mark.any_database
def test_a_new_campaign_is_refused_what_it_would_silently_lack(bot, full, call):
    draft, create = call("GET", full).json()["draft"], partial(caller(bot), "POST ~/campaigns")

    assert refusal(create({"text": "Hi", "files": draft["files"]})) == (422, "files.0")
    assert refusal(create({"text": "Hi", "selection": draft["selection"]})) == (422, "selection")


@pytest.mark.any_database
def test_a_faulty_draft_is_read_and_mended(bot, call):
    campaign = make_campaign(require_approval(bot), "{{ no_such_field }}")
    campaign.buttons.create(label="Only", kind="option")

    found = call("GET", campaign).json()

    assert found["needs_approval"] and found["draft"]["poll"]["options"][0]["label"] == "Only"
    assert refusal(call("PATCH", campaign, {"text": "Mended"})) == (422, "poll.options")
    assert call("PATCH", campaign, {"text": "Mended", "poll": None}).status_code == 200
    assert versions.draft(fresh(campaign))


def test_patches_at_one_moment_all_count(bot, call):
    campaign, options = make_campaign(bot), ["silent", "pin", "protected"]

    at_once(*(partial(call, "PATCH", campaign, {name: True}) for name in options))

    assert Campaign.objects.values_list(*options).get() == (True, True, True)
