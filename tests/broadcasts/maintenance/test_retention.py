"""Every table and folder says when people's data leaves it, and the clean-up keeps its word."""

import os
import re
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from broadcasts import registry
from broadcasts.campaigns import campaigns, events
from broadcasts.maintenance import person_erasure, retention, uploads
from broadcasts.models import Click, GoalCredit, Link, Run
from broadcasts.reporting import clicks, comparison, goals, trend
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot, Subscriber
from tests.harness.by_hand import drained
from tests.harness.cleanup import clean_up_after
from tests.harness.data import make_campaign, send, start
from tests.harness.files import attach, photo
from tests.harness.furniture import furnished
from tests.harness.processes import ROOT

ADVICE = "Declare it in broadcasts/maintenance/retention.py, or in its feature's table"


def every_table():
    return dict([*retention.TABLES, *registry.added().tables])


def test_every_table_is_declared():
    labels = {table._meta.label for table in apps.get_models()}
    assert labels - every_table().keys() == set(), ADVICE
    assert all(map(apps.get_model, every_table()))


def test_a_table_that_names_a_person_cannot_claim_to_hold_nobody():
    def names_a_person(table):
        fields = table._meta.concrete_fields
        return any(f.related_model is Subscriber or "chat_id" in f.name for f in fields)

    for table in filter(names_a_person, apps.get_models()):
        assert every_table()[table._meta.label], table


def test_every_folder_is_declared():
    sources = [path.read_text() for path in ROOT.glob("[bs]*/**/*.py")]
    storing = [text for text in sources if re.search("default_storage|FileField", text)]
    folders = {name for text in storing for name in re.findall(r'f"(\w+)/\{', text)}
    assert folders == {folder.name for folder in uploads.folders()}, ADVICE


def test_what_is_declared_to_expire_does(db):
    furnished("mark")
    Run.objects.update(ended_at=clock.now())
    apps.get_model("broadcasts.Delivery").objects.update(state="sent")
    expiring = [
        apps.get_model(label)
        for label, emptied in every_table().items()
        if retention.Emptied.DELETED_WHEN_OLD in emptied
    ]
    assert sum(table.objects.exists() for table in expiring) >= 6

    clean_up_after(days=500)

    assert [table for table in expiring if table.objects.exists()] == []


def clicked_run(bot, settings):
    """Chat 1 clicks both links and buys. Chat 2 clicks the first twice."""
    settings.PUBLIC_URL = "https://news.example.org"
    text = '<a href="https://example.org/a">A</a> <a href="https://example.org/b">B</a>'
    run = drained(send(bot, text, track_clicks=True, goal_event="purchase"))
    (first, second), people = run.links.order_by("pk"), list(bot.subscribers.order_by("chat_id"))
    for link, person in ((first, 0), (second, 0), (first, 1), (first, 1)):
        clicks.record(link, people[person].pk)
    events.record(people[0], "purchase", "key", OPERATOR, {})
    return run


def figures(run):
    (line,) = comparison.between(Bot.objects.all(), run.started_at, clock.now())
    links = [(link.total, link.people) for link in clicks.per_link(run)]
    return links, line.clicked, trend.of(run.campaign)[0].clickers, goals.of_run(run)[0].people


def test_old_clicks_and_goals_name_nobody_and_still_count(bot, settings):
    run = clicked_run(bot, settings)
    clean_up_after(days=179)
    assert Click.objects.exclude(subscriber=None).count() == 3

    clean_up_after(days=181)

    assert figures(run) == ([(3, 2), (1, 1)], 2, 2, 1)
    clicks.record(Link.objects.earliest("pk"), bot.subscribers.get(chat_id=1).pk)
    assert figures(run) == ([(4, 2), (1, 1)], 2, 2, 1)
    assert not any(table.objects.exclude(subscriber=None) for table in (Click, GoalCredit))


def test_an_erased_persons_clicks_still_count(bot, settings):
    run = clicked_run(bot, settings)

    person_erasure.erase(bot.subscribers.get(chat_id=1), OPERATOR)

    assert figures(run) == ([(3, 2), (1, 1)], 2, 2, 1)


def test_a_deleted_campaigns_files_go_unless_a_copy_has_them(bot, admin):
    campaign = make_campaign(bot)
    shared = attach(campaign, photo()).file.name
    copy, _missing = campaigns.duplicate(campaign, bot, OPERATOR)
    own = attach(campaign, photo("red")).file.name

    admin.post(address(campaign, "delete"))
    assert list(map(default_storage.exists, (shared, own))) == [True, False]
    admin.post(address(copy, "delete"))
    assert not default_storage.exists(shared)


def test_the_clean_up_deletes_the_files_that_nothing_uses(bot):
    campaign = make_campaign(bot)
    sent = attach(campaign, photo()).file.name
    start(campaign)
    removed = attach(campaign, photo("red")).file.name
    campaign.first_part.attachments.all().delete()
    drafted = attach(campaign, photo("blue")).file.name
    left, foreign = (default_storage.save(f"inbox/{n}", ContentFile("x")) for n in ("a", "b"))
    os.utime(Path(settings.MEDIA_ROOT, foreign), (0, 0))  # older than this database
    paths = (sent, drafted, foreign, removed, left)

    clean_up_after(days=0)  # an upload is stored before its row is
    assert all(map(default_storage.exists, paths))
    clean_up_after(days=2)
    assert list(map(default_storage.exists, paths)) == [True, True, True, False, False]
