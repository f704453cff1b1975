import pytest
from playwright.sync_api import expect

from broadcasts.features.webhooks import caller
from broadcasts.models import Webhook
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_staff


@pytest.mark.any_database
def test_a_manager_tests_a_webhook_and_retries_its_call(bot, server, open_as):
    page = open_as(make_staff("Manager"))
    page.goto(address(Webhook, "add"))
    page.get_by_label("Address").fill(f" {server.url} ")
    page.get_by_label("A run finishes").check()
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_text("The address is private")).to_be_visible()
    page.get_by_label("Address").fill("https://shop.invalid/news")
    page.get_by_role("button", name="Add").dblclick()
    expect(page.locator("#secret")).to_be_visible()
    page.get_by_role("link", name="I have copied it").click()

    # This process makes the calls, and only it may call the receiver.
    assert Webhook.objects.update(url=server.url) == 1
    server.status = 500
    page.get_by_role("button", name="Send a test call").click()
    expect(page.locator("#calls")).to_contain_text("Waiting")
    caller.work(stay_seconds=0)
    expect(page.locator("#calls")).to_contain_text("HTTP 500")
    page.locator("#calls").get_by_role("link", name="test").click()
    server.status = 200
    page.get_by_role("button", name="Retry now").click()
    expect(page.get_by_text("Calls retried: 1")).to_be_visible()
    caller.work(stay_seconds=0)
    expect(page.locator("#call")).to_contain_text("Received")
