from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django_celery_beat.models import PeriodicTask
from playwright.sync_api import expect

from broadcasts.admin.start_pages import MOST_COUNTED_AT_ONCE
from broadcasts.models import Approval, Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from subscribers import clock
from subscribers.models import Bot, Import, Segment
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, settled
from tests.harness.files import photo
from tests.harness.processes import ROOT, wait_for

pytestmark = [pytest.mark.any_database, pytest.mark.usefixtures("worker")]
STAFF = 500


def press(page, name):
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).last.click()


def test_log_in_send_and_see_the_run_finish(open_as):
    bot = make_bot(people=40, rate=30, limit=30, latency=0.05)
    bot.telegram.configure(chats={7: {"state": "blocked"}})
    make_campaign(bot)
    User.objects.create_superuser("owner", password="a long password")
    page = open_as(None)
    page.goto(address(Campaign))
    page.fill("[name=username]", "owner")
    page.fill("[name=password]", "a long password")
    page.keyboard.press("Enter")

    page.check("[name=_selected_action]")
    page.select_option("[name=action]", "send_selected")
    page.click("[name=index]")
    page.get_by_role("button", name="Send now").dblclick()

    expect(page.locator("#run-state")).to_have_text("Finished")
    expect(page.locator("#figure-sent")).to_contain_text("39")
    assert bot.telegram.copies() == {n: 1 for n in range(1, 41) if n != 7}
    page.click("#figure-failed")
    expect(page.locator("#result_list")).to_contain_text("They blocked the bot")


def test_write_test_send_correct_and_recall(open_as, bot):
    bot.subscribers.filter(chat_id=2).update(language="de")
    page = open_as(make_staff("Sender"))
    page.goto(address(bot, "link_chat"))
    page.fill("[name=chat_id]", str(STAFF))
    press(page, "Send me a code")
    page.fill("[name=code]", wait_for(lambda: bot.telegram.chat(STAFF))[0]["text"][-7:-1])
    press(page, "Link")

    page.goto(address(Campaign, "add"))
    page.fill("[name=name]", "Launch")
    page.click(".tc-rich")
    page.keyboard.type("Hello ")
    page.select_option("[data-insert]", label="First name")
    page.keyboard.type(", ")
    page.click("[data-format=bold]")
    page.keyboard.type("big news")
    expect(page.locator("#preview b")).to_have_text("big news")
    press(page, "+ Add a translation")
    page.select_option("[name=translations-0-language]", label="German")
    page.locator(".tc-rich").last.click()
    page.keyboard.type("Hallo {{ first_name }}")
    file = {"name": "shop.png", "mimeType": "image/png", "buffer": photo()}
    page.set_input_files("#new-files", file)
    press(page, "+ Add a button")
    page.fill("[name=buttons-0-label]", "Shop")
    page.fill("[name=buttons-0-value]", "https://example.org")
    page.select_option("[name=variant]", "")
    press(page, "Save and send me a test")
    expect(page.get_by_text("Telegram accepted the test")).to_be_visible()
    assert bot.telegram.chat(STAFF)[-1]["html"] == "Hello Bo, <b>big news</b>"

    press(page, "Save and send…")
    press(page, "Send now")
    expect(page.locator("#run-state")).to_have_text("Finished")
    run, (german,) = Run.objects.get(), bot.telegram.chat(2)
    assert (german["text"], german["file"]["kind"]) == ("Hallo Chen", "photo")
    assert german["buttons"] == [[{"text": "Shop", "url": "https://example.org"}]]

    press(page, "Correct…")
    page.fill("[name=buttons-0-label]", "Open the shop")
    page.keyboard.press("Enter")
    expect(page.locator("#changes ins").first).to_contain_text("Open the shop")
    assert not run.children.exists()
    press(page, "Correct it for everyone")
    expect(page.locator("#run-state")).to_have_text("Finished")
    assert [m["buttons"][0][0]["text"] for m in bot.telegram.chat(3)] == ["Open the shop"]

    page.goto(address(run))
    press(page, "Recall…")
    press(page, "Recall it from everyone")
    expect(page.locator("#run-state")).to_have_text("Finished")
    expect(page.locator("#figure-sent")).to_contain_text("Deleted")
    page.click("#figure-sent")
    expect(page.locator("#result_list .tc-badge")).to_have_text(["Deleted"] * 3)
    page.goto(address(run))
    expect(page.get_by_text("This message was recalled")).to_be_visible()
    assert [m["deleted"] for n in (1, 2, 3) for m in bot.telegram.chat(n)] == [True] * 3


def test_an_edited_schedule_delivers_at_the_new_time_only(open_as, bot, install):
    install.beat()
    campaign, page = make_campaign(bot), open_as(make_staff("Sender"))
    page.goto(address(Schedule, "add", campaign=campaign.pk))
    page.select_option("[name=kind]", "daily")
    expect(page.locator("#times li")).to_have_count(5)
    page.select_option("[name=kind]", "once")
    wait_for(PeriodicTask.objects.filter(total_run_count__gt=0).exists)
    old = clock.now().replace(microsecond=0) + timedelta(seconds=15)
    new = old + timedelta(seconds=4)
    for moment in (old, new):
        page.locator("[name=at]").evaluate("(e, v) => e.value = v", f"{moment:%Y-%m-%dT%H:%M:%S}")
        for button in ("Save", "Schedule it"):
            with page.expect_navigation():
                press(page, button)

    settled(wait_for(Run.objects.first))

    assert [row.due_at for row in Schedule.objects.get().occurrences.all()] == [new]
    assert [m["at"] >= new.timestamp() for m in bot.telegram.received()] == [True] * 3


def test_an_editor_asks_and_a_manager_approves(open_as, bot):
    Bot.objects.update(requires_approval=True)
    editor, manager = open_as(make_staff("Editor")), open_as(make_staff("Manager"))
    editor.goto(address(make_campaign(bot)))
    press(editor, "Request approval")
    wait_for(Approval.objects.exists)

    manager.goto("/admin/")
    manager.get_by_text("is waiting for approval").click()
    press(manager, "Approve")
    expect(manager.locator("#approval-state")).to_have_text("Approved")
    press(manager, "News")
    press(manager, "Save and send…")
    press(manager, "Send now")

    expect(manager.locator("#figure-sent")).to_contain_text("3")


def test_import_a_list_and_build_a_segment(open_as):
    bot, page = make_bot(), open_as(make_staff("Manager"))
    page.goto(address(Import, "add"))
    page.set_input_files("[name=file]", ROOT / "tests/samples/import/excel-chinese.csv")
    expect(page.locator("[name=tag]")).to_be_empty()
    page.fill("[name=tag]", "moved")
    press(page, "Continue")
    press(page, "Do a dry run")
    expect(page.get_by_text("nothing is stored yet")).to_be_visible()
    assert not bot.subscribers.exists()
    press(page, "Start the import")
    expect(page.get_by_text("Show subscribers")).to_be_visible()

    page.goto(address(Segment, "add"))
    page.fill("[name=name]", "Moved in")
    page.locator("#edit select").last.select_option(label="moved")

    active = bot.subscribers.filter(subscribed=True, reachability="reachable").count()
    assert active > 0
    expect(page.locator("#segment-count")).to_contain_text(str(active))


def test_playing_a_subscriber_on_the_simulators_page(open_as, settings):
    bot, page = make_bot(), open_as(make_staff("Manager"))
    page.goto(address(bot, "listen"))
    page.check("[value=webhook]")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.goto(settings.TELEGRAM_API_URL)
    page.select_option("select", str(bot.telegram_id))
    page.click("#new-person")
    page.click("[data-say='/start']")
    expect(page.locator("#messages")).to_contain_text("You are subscribed")
    person = bot.subscribers.get()

    page.click("[data-say='/settings']")
    page.locator("#messages").get_by_text("Language").last.click()
    page.locator("#messages").get_by_text("Deutsch").click()
    wait_for(lambda: fresh(person).language == "de")
    page.click("#block")
    wait_for(lambda: fresh(person).status == "blocked")
    page.click("#block")
    page.click("[data-say='/stop']")
    wait_for(lambda: fresh(person).status == "unsubscribed")


def test_a_large_audience_is_counted_afterwards_and_sent_by_keyboard_alone(open_as):
    bot = make_bot(people=MOST_COUNTED_AT_ONCE + 1)
    two = [person.pk for person in bot.subscribers.filter(chat_id__lte=2)]
    campaign = make_campaign(bot, selection={"ids": two})
    page = open_as(make_staff("Sender"))

    def tab_to(name):
        for _ in range(150):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText").strip() == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"The Tab key does not reach “{name}”.")

    page.goto(address(Campaign))
    with page.expect_navigation():
        tab_to(campaign.name)
    with page.expect_navigation() as opened:
        tab_to("Save and send…")
    assert "Counting the recipients" in opened.value.text()
    expect(page.locator(".tc-figures b").first).to_have_text("2")
    tab_to("Send now")

    expect(page.locator("#run-state")).to_have_text("Finished")
    assert bot.telegram.copies() == {1: 1, 2: 1}


def test_spaces_and_lines_typed_after_formatting_arrive_by_a_linked_chat(open_as, bot):
    page = open_as(make_staff("Manager"))
    page.goto(address(bot, "listen"))
    page.check("[value=webhook]")
    press(page, "Save")
    page.goto(address(Campaign, "add"))
    page.fill("[name=name]", "Sale")
    page.click(".tc-rich")
    for text, key in (("Big ", "Control+b"), ("sale", "Control+b"), (" ends soon", "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    page.keyboard.type("See  you")

    press(page, "Save and send me a test")
    press(page, "Make a link")
    bot.telegram.act(STAFF, text=page.locator("code").inner_text())
    press(page, "Go back and send the test.")
    press(page, "Save and send me a test")

    expect(page.get_by_text("Telegram accepted the test")).to_be_visible()
    assert bot.telegram.chat(STAFF)[-1]["html"] == "Big <b>sale</b> ends soon\nSee  you"
