import csv
import html
import io
import re

import pytest
from django.contrib.auth.models import User

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.models import Approval, AuditEntry, Campaign, Delivery, Part, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from subscribers.models import Bot, Channel, Import, Subscriber
from tests.harness.data import (
    fresh,
    make_bot,
    make_campaign,
    make_staff,
    new_token,
    send,
    settled,
    start,
)
from tests.harness.forms import hidden_inputs
from tests.harness.processes import wait_for


def hidden_fields(response):
    return {field.name: field.value() or "" for field in response.context["form"].hidden_fields()}


def text_of(response):
    return html.unescape(response.content.decode())


def act(client, model, action, rows, query="", **fields):
    chosen = {"action": action, "_selected_action": [row.pk for row in rows], **fields}
    return client.post(address(model) + query, chosen).url


def test_a_replayed_form_starts_one_run_per_campaign(bot, admin):
    page = act(admin, Campaign, "send_selected", [make_campaign(bot), make_campaign(bot, "Two")])
    form = hidden_fields(admin.get(page))

    for _ in range(2):
        admin.post(page, form)

    assert Run.objects.count() == 2
    assert list(AuditEntry.objects.values_list("who", "route")) == [("root", "admin")] * 2


def test_what_was_edited_after_the_confirmation_is_not_sent(bot, admin):
    page = address(Campaign, "send", ids=make_campaign(bot).pk)
    form = hidden_fields(admin.get(page))
    Part.objects.update(text="Half-written")

    assert "edited meanwhile" in text_of(admin.post(page, form))
    assert not Run.objects.exists()


@pytest.mark.any_database
def test_a_run_without_a_worker_says_so(bot, admin):
    assert "No worker" in text_of(admin.get(address(send(bot))))


@pytest.mark.any_database
def test_a_token_is_checked_and_never_shown_or_stored_plain(admin):
    token = new_token()
    refused = admin.post(address(Bot, "add"), {"token": f"{token}!"})
    assert "not a bot token" in text_of(refused) and token not in text_of(refused)

    admin.post(address(Bot, "add"), {"token": token})

    bot = Bot.objects.get()
    assert bot.token == token and token not in str(Bot.objects.values().get())
    for page in ("change", "token", "listen"):
        assert token not in text_of(admin.get(address(bot, page)))


@pytest.mark.any_database
def test_logins_are_throttled(client, db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # for speed
    User.objects.create_superuser("owner", password="right")
    for password in ["wrong"] * 5 + ["right"]:
        response = client.post("/admin/login/", {"username": "owner", "password": password})

    assert response.status_code == 429


@pytest.mark.any_database
def test_switching_updates_on_shows_whose_they_are(bot, admin):
    bot.telegram.configure(webhook="https://other.example/hook")

    assert "https://other.example/hook" in text_of(admin.get(address(bot, "listen")))


@pytest.mark.any_database
def test_a_channel_is_added_only_where_the_bot_may_post(admin):
    bot, channel = make_bot(), {"type": "channel", "username": "sample_news", "state": "no_rights"}
    bot.telegram.configure(chats={-1009: channel})
    page = address(Channel, "add")
    assert "may not post" in text_of(admin.post(page, {"chat": "@sample_news"}))

    bot.telegram.configure(chats={-1009: {"state": "open"}})
    admin.post(page, {"chat": "https://t.me/sample_news"})

    assert list(bot.subscribers.values_list("chat_id", "chat_type")) == [(-1009, "channel")]


def test_bulk_changes_reach_all_that_match(admin, worker):
    bot = make_bot(people=2100)
    first = [bot.subscribers.first()]
    admin.post(
        act(admin, Subscriber, "tag_selected", first, "?q=ada", select_across=1), {"name": "A"}
    )
    tag = bot.tags.get()
    wait_for(lambda: tag.subscribers.count() == 300)

    admin.post(
        act(admin, Subscriber, "unsubscribe_selected", first, f"?tag={tag.pk}", select_across=1)
    )

    wait_for(lambda: bot.subscribers.filter(subscribed=False).count() == 300)
    assert set(bot.subscribers.filter(subscribed=False)) == set(tag.subscribers.all())


def test_writing_to_selected_subscribers_reaches_only_them(bot, admin):
    admin.post(act(admin, Subscriber, "write_selected", bot.subscribers.filter(chat_id__lt=3)))
    Part.objects.update(text="Just you")

    assert {d.chat_id for d in start(Campaign.objects.get()).deliveries.all()} == {1, 2}


def test_a_copy_for_another_bot_names_the_tags_that_it_lacks(bot, admin):
    campaign, other = make_campaign(bot), make_bot()
    campaign.tags.add(bot.tags.create(name="vip"))

    response = admin.post(address(campaign, "duplicate"), {"bot": other.pk}, follow=True)

    assert other.campaigns.get().first_part.text == campaign.first_part.text
    assert "does not have vip" in text_of(response)


def test_the_report_matches_the_simulator_and_each_figure_opens_its_people(admin, worker):
    bot = make_bot(people=9, cap_per_day=1)
    settled(send(bot, "Earlier", selection={"ids": [bot.subscribers.get(chat_id=9).pk]}))
    bot.telegram.configure(chats={2: {"state": "blocked"}, 3: {"state": "no_rights"}})
    bot.telegram.fail(chat_id=4, status=502)
    run = settled(send(bot))
    got_it = {m["chat_id"] for m in bot.telegram.received() if m["text"] == "Hello"}
    expected = {"sent": got_it, "failed": {2, 3}, "unknown": {4}, "skipped": {9}, "open": set()}

    page = text_of(admin.get(address(run)))

    assert got_it == {1, 5, 6, 7, 8}
    for state, people in expected.items():
        assert re.search(rf'id="figure-{state}"[^>]*>(<b>)?{len(people)}<', page)
        export = admin.post(
            address(Delivery, "export", run=run.pk, state=state), {"file_format": "csv"}
        )
        rows = csv.DictReader(io.StringIO(b"".join(export.streaming_content).decode("utf-8-sig")))
        assert {int(row["chat_id"]) for row in rows} == people


class TestApproval:
    @pytest.fixture
    def campaign(self, bot):
        Bot.objects.update(requires_approval=True)
        return make_campaign(fresh(bot))

    def test_it_needs_a_second_person_and_an_edit_voids_it(self, campaign, login):
        asker, second = login(make_staff("Manager")), login(make_staff("Manager"))
        asker.post(address(campaign, "request_approval"))
        approval = Approval.objects.get()
        asker.post(address(approval), {"_approve": ""})
        assert fresh(approval).state == "waiting"

        second.post(address(approval), {"_approve": ""})
        assert start(campaign)

        campaign.excluded_tags.add(campaign.bot.tags.create(name="new"))
        with pytest.raises(Refusal, match="requires approval"):
            start(campaign)

    def test_it_holds_on_commands_and_schedules(self, campaign):
        with pytest.raises(Refusal, match="requires approval"):
            campaigns.send_text(campaign.bot, "Hi", "key", OPERATOR)
        with pytest.raises(Refusal, match="requires approval"):
            campaigns.publish(versions.draft(campaign), OPERATOR)

    def test_a_bypass_needs_its_permission_and_a_reason(self, campaign, login):
        page = address(Campaign, "send", ids=campaign.pk)
        manager = login(make_staff("Manager"))
        on_call = login(make_staff("Sender", permissions=["bypass_approval"]))
        form = hidden_fields(manager.get(page))
        assert manager.post(page, form | {"bypass_reason": "Fire"}).status_code == 403
        on_call.post(page, form)
        assert not Run.objects.exists()

        on_call.post(page, form | {"bypass_reason": "Fire"})

        assert Run.objects.exists()
        assert AuditEntry.objects.get(action="bypass").detail == "Fire"


@pytest.mark.parametrize("rule", ["urgent", "paid"])
@pytest.mark.any_database
def test_urgent_and_paid_need_their_own_permissions(login, rule):
    campaign = make_campaign(make_bot(people=30, paid=True), **{rule: True})
    page = address(Campaign, "send", ids=campaign.pk)

    sender = login(make_staff("Sender"))
    shown = sender.get(page)
    sender.post(page, hidden_inputs(shown))

    assert "do not have the right to send those" in text_of(shown)
    assert not Run.objects.exists()
    assert ("Stars" in text_of(login(make_staff("Manager")).get(page))) == (rule == "paid")


@pytest.mark.any_database
def test_a_checked_import_whose_file_is_gone_says_so(furnish, admin):
    job = getattr(furnish("list"), "import")
    Import.objects.update(state="checked")
    assert "start the import" in text_of(admin.get(address(job)))

    fresh(job).forget_file()

    page = text_of(admin.get(address(job)))
    assert "The file was deleted" in page
    assert "start the import" not in page
