import re
from datetime import timedelta
from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from broadcasts.maintenance import cleanup
from broadcasts.models import ApiKey, Campaign, FormKey, Schedule, StaffChat
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import single_posts
from subscribers import clock
from subscribers.models import BulkChange, Import, Segment, SignUpLink, Subscriber, Tag
from tests.harness.at_once import at_once
from tests.harness.data import make_campaign, make_staff
from tests.harness.forms import campaign_form, confirmed, hidden_inputs

SEGMENT = {
    "name": "Germans",
    "match": "all",
    "conditions": '[{"field": "language", "operator": "is", "value": "de"}]',
}
DAILY = {"kind": "daily", "time": "09:00", "zone": "UTC", "lateness_minutes": 60}
STAFF = 500


def test_every_form_that_creates_does_so_once(bot, login):
    user, campaign = make_staff(), make_campaign(bot)
    clients = [login(user) for _ in range(3)]
    chosen = {"ids": bot.subscribers.first().pk}
    forms = [
        (Schedule, address(campaign, "schedule", also=1, **DAILY), {}),
        (Segment, address(Segment, "add"), SEGMENT),
        (Tag, address(Tag, "add"), {"name": "vip"}),
        (SignUpLink, address(SignUpLink, "add"), {"code": "poster"}),
        (Campaign, address(Campaign, "add"), campaign_form("Hi")),
        (Campaign, address(campaign, "duplicate"), {"bot": bot.pk}),
        (Campaign, address(Subscriber, "write", **chosen), {}),
        (BulkChange, address(Subscriber, "tag", **chosen), {"name": "vip"}),
        (Import, address(Import, "add"), {}),
        (ApiKey, address(ApiKey, "add"), {"name": "Shop", "bots": bot.pk, "scopes": "read"}),
    ]

    def submit(client, page, form):
        file = SimpleUploadedFile("list.csv", b"chat_id\n12345")
        response = client.post(page, form | {"file": file})
        return response.get("Location") or response["Content-Location"]

    for model, page, typed in forms:
        before, form = model.objects.count(), hidden_inputs(clients[0].get(page)) | typed
        led_to = at_once(*(partial(submit, client, page, form) for client in clients))
        led_to.append(submit(clients[0], page, form))

        assert (model.objects.count() - before, len(set(led_to))) == (1, 1), page


@pytest.mark.any_database
def test_a_changed_form_asks_before_it_makes_a_second_and_keeps_what_was_typed(bot, admin):
    page, form = address(Segment, "add"), SEGMENT | {"form_key": "key"}
    assert admin.post(page, form | {"name": ""}).status_code == 200
    first = admin.post(page, form).url

    asked = admin.post(page, form | {"name": "Swiss"})
    assert f'href="{first}"' in asked.text and 'value="Swiss"' in asked.text
    assert Segment.objects.count() == 1

    admin.post(page, hidden_inputs(asked) | SEGMENT | {"name": "Swiss"})
    assert Segment.objects.count() == 2


@pytest.mark.any_database
def test_an_edit_can_be_saved_again_and_a_deletion_repeated(bot, admin):
    tag = bot.tags.create(name="a")
    for name in "bcb":
        admin.post(address(tag), {"form_key": "key", "name": name})
        assert bot.tags.get().name == name

    for _ in range(2):
        assert admin.post(address(tag, "delete"), {"form_key": "key"}).url == address(Tag)


@pytest.mark.any_database
def test_two_tabs_make_one_schedule_but_other_days_make_another(bot, admin):
    page, form = address(Schedule, "add"), DAILY | {"campaign": make_campaign(bot).pk}
    asked = [admin.post(page, form | {"form_key": key}) for key in "ab"]
    assert len({confirmed(admin, each).url for each in asked}) == 1

    # Its next five times are those of the daily schedule.
    left_out = (clock.now() - timedelta(days=1)).strftime("%w")
    weekly = {"kind": "weekly", "weekdays": sorted(set("0123456") - {left_out})}
    confirmed(admin, admin.post(page, form | weekly))
    assert Schedule.objects.count() == 2


@pytest.mark.any_database
def test_a_keys_secret_is_in_no_repeat_and_no_row(bot, admin):
    form = {"form_key": "key", "name": "Shop", "bots": bot.pk, "scopes": "read"}
    secret = re.search(r"tc_[\w-]{43}", admin.post(address(ApiKey, "add"), form).text)[0]

    repeat = admin.post(address(ApiKey, "add"), form, follow=True).text

    assert "was shown once" in repeat
    assert secret not in repeat + str(FormKey.objects.values().get())


@pytest.mark.any_database
class TestTestSend:
    @pytest.fixture
    def press(self, bot, login):
        StaffChat.objects.create(user=(user := make_staff()), bot=bot, chat_id=STAFF)
        form = campaign_form("Hi", _test="", form_key="key")
        return partial(login(user).post, address(make_campaign(bot)), form, follow=True)

    def test_it_goes_once_and_outside_any_transaction(self, bot, press, monkeypatch):
        def send(*args, real=single_posts.send):
            assert not connection.in_atomic_block
            return real(*args)

        monkeypatch.setattr(single_posts, "send", send)
        press()
        press()

        assert len(bot.telegram.chat(STAFF)) == 1

    def test_without_a_clear_answer_it_may_have_arrived(self, bot, press):
        bot.telegram.fail(chat_id=STAFF, status=502, deliver=True)

        page = press().text

        assert "may have arrived" in page and "was not sent" not in page

    def test_after_a_crash_it_is_not_repeated_unasked(self, bot, press, monkeypatch):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(single_posts, "send", lambda *args: 1 / 0)
            press()

        assert "may have taken effect" in press().text
        assert bot.telegram.chat(STAFF) == []


@pytest.mark.any_database
def test_the_clean_up_removes_old_keys(db):
    for key, days in (("old", 8), ("new", 6)):
        FormKey.objects.create(key=key, started_at=clock.now() - timedelta(days=days))

    cleanup.clean_up(lambda: False)

    assert FormKey.objects.get().key == "new"
