"""When a person last clicked, answered or wrote."""

from datetime import timedelta
from importlib import import_module
from pathlib import Path

from django.apps import apps

from broadcasts.models import Click, Conversation
from broadcasts.reporting import clicks
from subscribers import clock
from tests.broadcasts.features.questions.test_answering import NO, YES, Asking
from tests.harness.by_hand import hear
from tests.harness.data import add_people, make_bot, send, start

COLUMNS = ("clicked_at", "answered_at", "wrote_at", "active_at")
LINK = '<a href="https://example.org">Look</a>'


def days_ago(bot):
    rows = bot.subscribers.exclude(active_at=None).values_list("chat_id", *COLUMNS)
    return {row[0]: [at and (clock.now() - at).days for at in row[1:]] for row in rows}


def test_clicking_and_writing_are_noted_and_are_no_change_of_the_person(db):
    bot = make_bot(updates="polling", has_inbox=False)
    add_people(bot, [1, 2, 3, 4, -5])
    link = send(bot, LINK, track_clicks=True).links.get()
    stamps = dict(bot.subscribers.values_list("chat_id", "changed_at"))

    for _twice in range(2):
        clicks.record(link, bot.subscribers.get(chat_id=1).pk)
    hear(bot, 1, "Hello", ago=timedelta(days=2))
    hear(bot, 2, "Hello", ago=timedelta(days=1))
    hear(bot, 2, "An earlier one, which comes late", ago=timedelta(days=3))
    hear(bot, 3, "/help", ago=timedelta(days=4))
    hear(bot, 4, write_access_allowed={})
    hear(bot, -5, "One member of many")

    assert days_ago(bot) == {1: [0, None, 2, 0], 2: [None, None, 1, 1], 3: [None, None, 4, 4]}
    assert link.clicks.get().count == 2
    assert dict(bot.subscribers.values_list("chat_id", "changed_at")) == stamps

    for chat_id in (4, 6):
        hear(bot, chat_id, "/start")
    assert set(days_ago(bot)) == {1, 2, 3, 4}  # joining is no activity


def test_an_answer_is_noted_and_an_upgrade_fills_in_what_is_stored(db):
    asking = Asking(text=LINK, track_clicks=True, buttons=[YES, NO])
    bot, run = asking.bot, asking.send(start(asking.campaign))
    asking.hear(asking.tap(1, 0))
    assert days_ago(bot) == {1: [None, 0, None, 0]}

    bot.subscribers.update(**dict.fromkeys(COLUMNS))
    run.deliveries.update(at=clock.now() - timedelta(days=40))
    for person in bot.subscribers.filter(chat_id__gt=0):
        Click.objects.create(link=run.links.get(), subscriber=person, count=1)
    written_at = clock.now() - timedelta(days=50)
    Conversation.objects.create(
        bot=bot, subscriber=bot.subscribers.get(chat_id=2), written_at=written_at
    )
    (migration,) = Path("broadcasts/migrations").glob("*_past_activity.py")
    import_module(f"broadcasts.migrations.{migration.stem}").fill_activity(apps, None)

    assert days_ago(bot) == {1: [40, 0, None, 0], 2: [40, None, 50, 40]}
