from datetime import timedelta
from itertools import count

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from broadcasts.bot import updates
from broadcasts.features.inbox import downloads, message_store, staff_notices
from broadcasts.maintenance import cleanup, person_erasure
from broadcasts.models import (
    Campaign,
    Conversation,
    Delivery,
    Incoming,
    Reply,
    Run,
    StaffReply,
    Update,
)
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent
from subscribers.models import Route
from tests.harness.api import caller
from tests.harness.automations import automation
from tests.harness.by_hand import Hand, drained, hear
from tests.harness.data import fresh, make_bot, make_staff, send
from tests.harness.direct import send_all
from tests.harness.files import photo, upload

HOSTILE = "<script>{{ first_name }}</script> & {% if %}"
_ids = count(100)


def play(bot, chat_id, **action):
    """Acts in the simulator, and handles the update here."""
    handle(bot, update := bot.telegram.act(chat_id, **action))
    return update


def handle(bot, update):
    updates.store(bot, update)
    updates.handle(Update.objects.get(update_id=update["update_id"]).pk)


def write(bot, chat_id, text, **fields):
    hear(bot, chat_id, text, message_id=next(_ids), **fields)


def test_what_people_write_is_kept_once_shown_as_text_and_erased(db, login):
    bot = make_bot(people=2, updates="relay")
    one, two = bot.subscribers.order_by("pk").values_list("chat_id", flat=True)
    hook = bot.webhooks.create(url="https://shop.invalid/", topics=["incoming"])
    first, second = drained(send(bot, "Shall we come?")), drained(send(bot, "Other news"))
    said = play(bot, one, text="yes", reply_to=1)
    handle(bot, said | {"update_id": 2**40})
    early = bot.telegram.act(one, text="yes?", edit=3)
    play(bot, one, text=HOSTILE + "ДА", edit=3)
    handle(bot, early)
    play(bot, two, text="my receipt", file=upload("document", b"<script>"))
    play(bot, two, file=upload("photo", photo()))
    play(bot, two, text="long", file={"kind": "video", "size": 21 * 2**20})
    play(bot, two, other={"location": {"latitude": 1.5, "longitude": 2}})
    write(bot, two, "", caption="lost", voice={"file_id": "gone"})
    write(bot, two, "/help")
    write(bot, -5, "in a group")
    bot.telegram.fail(method="download", status=502)
    downloads.work()
    assert Incoming.objects.exclude(fetch_at=None).update(fetch_at=clock.now()) == 1
    downloads.work()

    items = caller(bot)("GET ~/incoming").json()["items"]
    assert [
        (i["chat_id"], i["text"], i["run_id"], (i["file"] or {}).get("state")) for i in items
    ] == [
        (one, HOSTILE + "ДА", first.pk, None),
        (two, "my receipt", second.pk, "stored"),
        (two, "", second.pk, "stored"),
        (two, "long", second.pk, "too_large"),
        (two, "1.5 2", second.pk, None),
        (two, "lost", second.pk, "failed"),
    ]
    assert hook.calls.filter(event="incoming.received").count() == 6
    hook.delete()
    staff, (asked, sender) = login(make_staff("Support")), Conversation.objects.order_by("pk")
    page = staff.get(address(asked)).text
    assert page.index("Shall we come?") < page.index("Other news") < page.index("&lt;script&gt;{{")
    for query, wanted in [({"q": "да"}, [asked]), ({"run": second.pk}, [sender])]:
        rows = staff.get(address(Conversation, **query)).context["rows"]
        assert [row for row, _last in rows] == wanted
    rates = login(make_staff("Viewer")).get(address(second)).context["report"].rates
    assert [rate.share.people for rate in rates if rate.measure == "replied"] == [1]
    assert staff.get(address(Campaign)).status_code == 403

    link = address(sender, "download", message=items[1]["id"])
    file = staff.get(link)
    assert (file.getvalue(), file["Content-Type"]) == (b"<script>", "application/octet-stream")
    assert file["Content-Disposition"].startswith("attachment")
    assert caller(bot)(f"GET /incoming/{items[1]['id']}/file").getvalue() == b"<script>"
    assert login(make_staff("Support", bots=[make_bot()])).get(link).status_code == 404
    path = Incoming.objects.get(pk=items[1]["id"]).file_path
    person_erasure.erase(sender.subscriber, OPERATOR)
    write(bot, two, "after the erasure")
    assert Incoming.objects.count() == 1 and not default_storage.exists(path)


def test_staff_reply_without_approval_or_limit_and_are_warned(db, login, admin):
    bot = make_bot(people=1, requires_approval=True, service_per_day=0)
    person, hand = bot.subscribers.get(), Hand(bot)
    consent.unsubscribe(person, consent.Cause.now(Route.ADMIN))
    write(bot, person.chat_id, "I paid but cannot log in")
    talk, colleague = Conversation.objects.get(), make_staff("Support", name="bo")
    ada, bo, page = login(make_staff("Support")), login(colleague), address(talk)

    assert "empty" in ada.post(page, {"text": " "}).text
    ada.post(page, {"text": HOSTILE + "\r\nBye"})
    warned = bo.post(page, {"text": "Me too"})
    assert "has answered meanwhile" in warned.text and "Me too" in warned.text
    seen = {"seen_reply": warned.context["form"]["seen_reply"].value()}
    for name, content in (("lost.txt", b"x"), ("a.png", photo()), ("b.png", b"no picture")):
        bo.post(page, seen | {"file": SimpleUploadedFile(name, content)})
    default_storage.delete(StaffReply.objects.get(file_name="lost.txt").file_path)
    send_all(hand)

    got = [(m["text"], m.get("file", {}).get("kind")) for m in bot.telegram.chat(person.chat_id)]
    assert got == [(HOSTILE + "\nBye", None), ("", "photo"), ("", "document")]
    lines = ada.get(page).context["lines"][1:]
    assert [line.delivery.state for line in lines] == ["sent", "failed", "sent", "sent"]
    run = Run.objects.get()
    assert not bot.campaigns.exists() and admin.get(address(run.campaign)).status_code == 404
    assert {admin.get(address(row)).status_code for row in (run, lines[2].delivery)} == {200}

    bo.post(address(talk, "assign"), {"assignee": colleague.pk})
    assert len(bo.get(address(Conversation, assignee="me")).context["rows"]) == 1
    assert not ada.get(address(Conversation, assignee="me")).context["rows"]
    bo.post(address(talk, "close", seen=0))
    assert fresh(talk).is_open
    bo.post(address(talk, "close", seen=talk.incoming.get().pk))
    assert not fresh(talk).is_open

    long_ago = clock.now() - timedelta(days=bot.inbox_days + 1)
    Conversation.objects.update(written_at=long_ago)
    bo.post(page, seen | {"text": "An advert"})
    assert Delivery.objects.last().reason == "service_limit"
    paths = StaffReply.objects.exclude(file_path="").values_list("file_path", flat=True)[::1]
    Incoming.objects.update(at=long_ago)
    StaffReply.objects.update(at=long_ago)
    cleanup.clean_up(lambda: False)
    assert not Conversation.objects.exists() and not any(map(default_storage.exists, paths))
    assert not Delivery.objects.exclude(text="").exists()


def test_the_bot_acknowledges_once_offers_to_stop_and_limits_a_flood(db, monkeypatch):
    bot = make_bot(people=3, updates="poll", acknowledgement="Thanks <3", inbox_notices=True)
    one, two, three = bot.subscribers.order_by("pk").values_list("chat_id", flat=True)
    bot.staff_chats.create(user=make_staff("Support"), chat_id=900)
    bot.staff_chats.create(user=make_staff("Support", bots=[]), chat_id=901)
    monkeypatch.setattr(message_store, "MOST_IN_MINUTE", 3)
    automation(bot, "Prices", kind="keyword", keywords=["price"])
    for number in range(5):
        write(bot, one, f"flood {number}")
    write(bot, two, "Hello")
    write(bot, three, "price")
    write(bot, three, "Отписаться!")
    write(bot, three, "STOP")
    staff_notices.send_due(clock.now())
    write(bot, two, "Anyone?")
    staff_notices.send_due(clock.now())

    said = [
        (row.chat_id, row.params["text"].splitlines()[0]) for row in Reply.objects.order_by("pk")
    ]
    assert said == [
        (one, "Thanks &lt;3"),
        (two, "Thanks &lt;3"),
        (three, "To stop getting these messages, press the button."),
        (900, f"People who have written to {bot}: 2"),
    ]
    assert "telecast-stop" in str(Reply.objects.get(chat_id=three).params["reply_markup"])
    assert [
        (talk.is_open, list(talk.incoming.order_by("pk").values_list("dropped_after", flat=True)))
        for talk in Conversation.objects.order_by("pk")
    ] == [(True, [0, 0, 2]), (True, [0, 0]), (False, [0, 0, 0])]

    bot.has_inbox = False
    bot.save()
    write(bot, two, "Not kept")
    assert Incoming.objects.count() == 8
