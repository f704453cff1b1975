import pytest
from playwright.sync_api import expect

from broadcasts.runtime.admin_urls import address
from subscribers.models import Import, Job
from tests.harness.data import make_bot, make_staff
from tests.harness.lists import column
from tests.harness.processes import wait_for

pytestmark = [pytest.mark.any_database, pytest.mark.usefixtures("worker")]
LIST = """chat_id;Имя;Отписался от рассылки;Баланс
7100000011;Анна;нет;250,5
7100000012;Борис;да;1 200
7100000013;Вера;пауза;12
7100000014;Глеб;нет;7
""".encode("koi8-r")


def test_settling_doubts_on_a_phone_and_undoing_the_opt_outs(open_as):
    bot = make_bot()
    page = open_as(make_staff("Manager"), viewport={"width": 390, "height": 800})
    page.goto(address(Import, "add"))
    page.set_input_files("[name=file]", {"name": "a.csv", "mimeType": "text/csv", "buffer": LIST})
    page.get_by_role("button", name="Continue").dblclick()
    page.get_by_label("Encoding").select_option("koi8-r")
    page.get_by_role("button", name="Do a dry run").dblclick()
    expect(page.locator(".tc-note.is-warning")).to_contain_text("“пауза” (1)")
    expect(page.locator(".tc-file-columns")).to_contain_text("Анна")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    other_tab = page.context.new_page()
    other_tab.goto(address(Import.objects.get(), "mapping"))
    other_tab.get_by_label("пауза (1)").select_option("unsubscribed")
    other_tab.get_by_role("button", name="Do a dry run").click()
    expect(other_tab.get_by_text("nothing is stored yet")).to_be_visible()
    page.get_by_role("button", name="Start the import").click()
    expect(page.get_by_text("How the file is read has changed since")).to_be_visible()
    assert not bot.subscribers.exists()

    page.get_by_role("button", name="Start the import").dblclick()
    page.get_by_role("link", name="Undo the opt-outs").click()
    assert column(bot, "status") == ["active", "unsubscribed", "unsubscribed", "active"]
    page.locator("#content button.is-primary, #content button.is-danger").dblclick()
    wait_for(lambda: column(bot, "status") == ["active"] * 4)
    assert Import.objects.get().state == Job.State.DONE
