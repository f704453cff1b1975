import json
from datetime import timedelta
from urllib.error import HTTPError
from urllib.request import Request

import pytest

from broadcasts.bot import telegram_setup
from broadcasts.maintenance import person_erasure
from broadcasts.models import Poller, Reply, Update
from broadcasts.team.actors import OPERATOR
from subscribers.models import SignUpLink, Tag
from tests.harness.by_hand import hear
from tests.harness.data import add_people, fresh, make_bot, outcomes, send, settled
from tests.harness.processes import wait_for
from tests.harness.telegram import direct


@pytest.fixture(params=["poll", "webhook"])
def bot(listening, request):
    return listening(request.param)


def handled(count):
    wait_for(lambda: Update.objects.exclude(handled_at=None).count() >= count)


def saying(text, update_id):
    chat = {"id": 7, "type": "private", "first_name": "Sample"}
    return {"update_id": update_id, "message": {"message_id": 1, "chat": chat, "text": text}}


def test_a_person_joins_chooses_settings_leaves_and_blocks(bot):
    bot.welcome_text = "Hi {{ first_name }}"
    bot.save()
    topic = Tag.objects.create(bot=bot, name="Offers", public=True)
    private = Tag.objects.create(bot=bot, name="Poster")
    SignUpLink.objects.create(bot=bot, code="poster").tags.add(private)
    bot.telegram.configure(chats={7: {"name": "<Sam>"}})

    assert bot.telegram.ask(7, text="/start poster")["text"] == "Hi <Sam>"
    person = bot.subscribers.get()
    assert (person.status, person.source, person.tags.get()) == ("active", "poster", private)

    menu = bot.telegram.ask(7, text="/settings")
    offered = {b["text"]: b["callback_data"] for row in menu["buttons"] for b in row}
    assert "Poster" not in str(offered)
    follow = next(data for text, data in offered.items() if "Offers" in text)
    for choice in (follow, "telecast:language:de", "telecast:zone:Asia/Tokyo"):
        bot.telegram.act(7, tap=choice, message_id=menu["message_id"])
    handled(5)
    assert (fresh(person).language, person.time_zone) == ("de", "Asia/Tokyo")
    assert set(person.tags.all()) == {topic, private}

    bot.telegram.act(7, membership="kicked")
    wait_for(lambda: fresh(person).status == "blocked")
    bot.telegram.act(7, membership="member")
    wait_for(lambda: fresh(person).status == "active")

    assert "abgemeldet" in bot.telegram.ask(7, text="/stop")["text"]
    bot.telegram.act(7, membership="kicked")
    bot.telegram.act(7, membership="member")
    handled(10)
    assert fresh(person).status == "unsubscribed"


def test_late_repeated_and_malformed_updates_change_and_block_nothing(bot):
    bot.telegram.push(saying("/stop", 20))
    handled(1)
    for update in (
        saying("/start", 10),
        saying("/stop", 20),
        {"update_id": 21, "message": {"chat": "nonsense"}},
        {"update_id": 22, "my_chat_member": [1]},
        saying("/settings", 23),
    ):
        bot.telegram.push(update)
    wait_for(lambda: any(message["buttons"] for message in bot.telegram.chat(7)))
    wait_for(lambda: not Update.objects.filter(handled_at=None).exists())

    assert bot.subscribers.get().status == "unsubscribed"
    assert len(bot.telegram.chat(7)) == 2


def test_a_group_joins_migrates_and_leaves(bot):
    bot.telegram.act(-5, membership="member")
    group = wait_for(bot.subscribers.first)
    assert (group.chat_type, group.status) == ("group", "active")

    bot.telegram.act(-5, migrate_to=-1_000_000_000_005)
    wait_for(lambda: fresh(group).chat_id == -1_000_000_000_005)
    bot.telegram.act(group.chat_id, membership="kicked")

    wait_for(lambda: fresh(group).status == "blocked")
    assert bot.subscribers.count() == 1


def test_stop_in_mid_run_is_obeyed(bot):
    bot.rate = 30
    bot.save()
    bot.telegram.ask(999, text="/start")
    bot.subscribers.all().delete()
    add_people(bot, range(1, 91))
    run = send(bot)

    bot.telegram.ask(90, text="/stop")

    assert outcomes(settled(run))[90] == "skipped unsubscribed"
    assert "Hello" not in [message["text"] for message in bot.telegram.chat(90)]


def test_a_tap_that_unsubscribes_is_credited_to_its_run(listening):
    bot = listening("webhook")
    add_people(bot, [7])
    run = settled(send(bot, unsubscribe_button=True))

    bot.telegram.ask(7, tap="telecast:stop", message_id=1)

    assert (bot.subscribers.get().status, fresh(run).unsubscribes) == ("unsubscribed", 1)


def test_only_their_own_start_brings_an_erased_person_back(listening):
    bot = listening("webhook")
    add_people(bot, [7])
    person_erasure.erase(bot.subscribers.get(), OPERATOR)

    bot.telegram.act(7, text="/settings")
    handled(1)
    assert not bot.subscribers.exists()

    bot.telegram.ask(7, text="/start anything")
    assert bot.subscribers.get().source == "anything"


@pytest.mark.parametrize("secret", ["", "wrong", "é"])
@pytest.mark.any_database
def test_a_wrong_webhook_secret_changes_nothing(listening, secret):
    address = telegram_setup.webhook_address(listening("webhook"))
    headers = {"X-Telegram-Bot-Api-Secret-Token": secret}

    with pytest.raises(HTTPError, match="403"):
        direct.open(Request(address, json.dumps(saying("/start", 1)).encode(), headers))
    assert not Update.objects.exists()


def test_two_processes_keep_one_poll(listening, install):
    bot = listening("poll")
    install.poller()
    wait_for(Poller.objects.exists)
    for chat_id in range(1, 16):
        bot.telegram.ask(chat_id, text="/start")

    assert bot.telegram.counts()["409"] == 0


def test_a_poller_whose_lease_lapsed_catches_up_again(poller):
    bot = make_bot(updates="poll")
    caught_up = Poller.objects.filter(caught_up_at__isnull=False)
    before = wait_for(caught_up.first).caught_up_at

    Poller.objects.update(lease_until=before - timedelta(hours=1))
    wait_for(Poller.objects.filter(lease_until__gt=before).exists)
    assert not caught_up.filter(caught_up_at=before).exists()

    bot.telegram.act(7, text="/stop")
    assert wait_for(caught_up.first).caught_up_at >= Update.objects.get().received_at


@pytest.mark.any_database
def test_repeated_conflicts_switch_polling_off(listening):
    bot = listening("poll")
    bot.telegram.configure(webhook="https://elsewhere.example/hook")

    wait_for(lambda: fresh(bot).updates == "off")

    assert bot.lost_updates_at
    assert telegram_setup.current_webhook(bot) == "https://elsewhere.example/hook"


def test_the_bot_helps_and_has_its_menu_only_while_it_listens(listening):
    bot = listening("poll")

    assert "/stop – " in bot.telegram.ask(7, text="/help")["text"]
    assert not bot.subscribers.exists()
    menus = bot.telegram.counts()["commands"]
    assert [entry["command"] for entry in menus[""]] == ["start", "settings", "stop", "help"]
    assert menus["zh"] != menus[""]

    telegram_setup.switch_updates(bot, "off", OPERATOR)
    assert bot.telegram.counts()["commands"] == {}


@pytest.mark.any_database
def test_the_default_welcome_offers_the_topics(db):
    bot = make_bot(updates="webhook")
    topic = bot.tags.create(name="Offers", public=True)
    bot.tags.create(name="Private")
    hear(bot, 7, "/start")
    welcome = Reply.objects.get().params
    ((button,),) = welcome["reply_markup"]["inline_keyboard"]
    tap = {"id": "1", "from": {"id": 7}, "data": button["callback_data"]}
    hear(bot, 7, kind="callback_query", message={"message_id": 2}, **tap)

    ticked = Reply.objects.get(method="editMessageText").params
    assert (button["text"], bot.subscribers.get().tags.get()) == ("⬜ Offers", topic)
    assert ticked["text"] == welcome["text"]
    assert ticked["reply_markup"]["inline_keyboard"][0][0]["text"] == "✅ Offers"
