"""Campaigns that between them use every field, and a way to read all their fields."""

from datetime import UTC, datetime
from functools import partial

from django.core.files.base import ContentFile

from broadcasts.composing import posts
from broadcasts.models import Attachment, Button, Campaign, Part, Translation
from tests.harness.data import make_campaign
from tests.harness.files import attach, photo

MODELS = (Campaign, Part, Translation, Attachment, Button)
# Which row it is and where it belongs, and what has become of a campaign.
NOT_WRITTEN = {"id", "bot", "campaign", "part", "automation", "built_in", "kept_as", "created_by"}
NOT_WRITTEN |= {"updated_at", "published", "archived", "direct_paused", "planned_at", "lost_run_at"}
NOT_WRITTEN |= {"goes_to_list", "recipient_list"}  # which an upload sets


def fields_of(model):
    fields = [*model._meta.concrete_fields, *model._meta.many_to_many]
    return {f"{model.__name__}.{f.name}": f for f in fields if f.name not in NOT_WRITTEN}


def rows_of(campaign):
    campaign = Campaign.objects.get(pk=campaign.pk)
    messages = posts.by_place(posts.stored(campaign)).values()
    return [campaign, *(row for message in messages for row in (message.part, *message.rows))]


def contents(campaign, but=()):
    return [
        (name, field.value_from_object(row))
        for row in rows_of(campaign)
        for name, field in fields_of(type(row)).items()
        if name not in but
    ]


def make_full(bot):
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
        control=10,
        only_channels=True,
        matching_channels=False,
    )
    campaign.channels.add(bot.subscribers.create(chat_id=-7, chat_type="group", first_name="Club"))
    rule = [{"field": "language", "operator": "is", "value": "de"}]
    for prefix in ("", "excluded_", "first_"):
        getattr(campaign, f"{prefix}tags").add(bot.tags.create(name=f"{prefix}vip"))
        segment = bot.segments.create(name=f"{prefix}German", conditions=rule)
        getattr(campaign, f"{prefix}segments").add(segment)
    campaign.first_part.translations.create(language="de", text="Welches?")
    campaign.first_part.buttons.create(
        label="Shop", value="https://example.org", style="success", row=0
    )
    campaign.first_part.buttons.create(label="Help", value="https://example.org/help", row=0)
    campaign.first_part.buttons.create(label="Red", kind="answer", tag="red", row=200)
    campaign.first_part.buttons.create(label="Rot", kind="answer", language="de", row=200)
    attach(campaign, photo())

    poll = campaign.parts.create(position=1, text="Which days?", multiple_answers=True)
    campaign.parts.filter(pk=poll.pk).update(explanation="We open on Mondays.")
    poll.translations.create(language="de", text="Welche Tage?", explanation="Nur montags.")
    option = partial(poll.buttons.create, kind="option")
    option(label="Monday", value="mon", tag="early", correct=True)
    option(label="Friday")
    option(label="Montag", language="de")
    option(label="Freitag", language="de")

    campaign.parts.create(arm=1, text="<h1>Other words</h1>", article=True)
    album = campaign.parts.create(arm=1, position=1, text="Pictures", caption_above=True)
    for position, colour in enumerate(["red", "blue"]):
        file = attach(campaign, photo(colour))
        file.part, file.position = album, position
        file.save()
    file.kind, file.spoiler, file.cover_sha256 = "video", True, "c" * 64
    file.cover.save("cover", ContentFile(photo()))
    return campaign


def make_samples(bot):
    """Some fields rule out others."""
    poll = make_campaign(bot, "Happy?", service=True, multiple_answers=True)
    for label in ("Yes", "No"):
        poll.first_part.buttons.create(label=label, kind="option")
    return [make_full(bot), poll]
