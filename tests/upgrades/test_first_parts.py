"""A campaign that held its own first message opens whole once that message is a part."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from broadcasts.composing import posts, versions
from broadcasts.models import Campaign
from broadcasts.team import authors
from subscribers.models import Bot
from tests.harness.data import make_campaign
from tests.upgrades.test_data import old  # noqa: F401

BEFORE = ("broadcasts", "0038_item_pictures")
FILE = {"file": "media/cover", "kind": "photo", "file_name": "cover.png", "sha256": "ab"}
POST = {"chat_id": 1, "message_id": 2}


def fill(campaign, first, /, **of_each_row):
    """The first message had no part, and the next one the position 0."""
    position = 1 if first else 0
    poll = campaign.parts.create(position=position, text="Which?", multiple_answers=True)
    campaign.parts.create(position=position + 1, text="Three")
    other = campaign.parts.create(arm=1, text="Other")
    holder = first or campaign
    holder.translations.create(language="de", text="Eins")
    holder.buttons.create(label="Shop", value="https://example.org/")
    holder.attachments.create(**FILE)
    for label in ("Tea", "Coffee"):
        poll.buttons.create(label=label, kind="option", **of_each_row)
    other.translations.create(language="fr", text="Autre", **of_each_row)
    other.attachments.create(**FILE, **of_each_row)


def test_every_message_keeps_its_place_its_rows_and_its_authors(old):  # noqa: F811
    call_command("migrate", "subscribers", verbosity=0)
    call_command("migrate", *BEFORE, verbosity=0)
    loader = MigrationExecutor(connection).loader
    model = loader.project_state(list(loader.applied_migrations)).apps.get_model
    Bot.objects.update(updates="poll")
    campaigns, user = model("broadcasts.Campaign").objects, model("auth.User").objects.first()
    made = campaigns.create(bot_id=Bot.objects.get().pk, name="Post", text="One")
    fill(made, None, campaign=made)
    made.authors.create(user=user, part="text", words="One")
    copy = campaigns.create(bot_id=made.bot_id, name="Copy", copy_of=POST, multiple_answers=True)

    call_command("migrate", verbosity=0)

    campaign = Campaign.objects.get(pk=made.pk)
    twin = make_campaign(campaign.bot, "One")
    fill(twin, twin.first_part)
    texts = [[written.part.text for written in post] for post in posts.stored(campaign)]
    assert texts == [["One", "Which?", "Three"], ["Other"]]
    assert versions.draft(campaign).digest == versions.draft(twin).digest
    assert authors.of(versions.draft(campaign)) == {user.pk}
    only = Campaign.objects.get(pk=copy.pk).parts.get()
    assert (only.text, only.copy_of, only.multiple_answers) == ("", POST, True)
