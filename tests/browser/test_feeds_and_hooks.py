import httpx
import pytest
from playwright.sync_api import expect

from broadcasts.models import Run, Schedule
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_campaign, make_staff
from tests.harness.feeds import DIGEST, post, site
from tests.harness.processes import free_port

pytestmark = pytest.mark.any_database


def test_a_sender_schedules_a_digest_and_sends_what_waits(install, bot, open_as):
    port = free_port()
    install.web(port, TELECAST_ALLOWED_NETWORKS="127.0.0.1")
    page = open_as(make_staff("Sender"))
    with site() as blog:
        blog.posts = [post(1)]
        page.goto(f"http://127.0.0.1:{port}{address(make_campaign(bot, DIGEST))}")
        page.get_by_label("Later").check()
        page.select_option("[name=kind]", "monthly")
        page.get_by_label("RSS, Atom").fill(f" {blog.url} ")
        expect(page.locator("#feed-preview .tc-bubble")).to_have_text("Post 1")
        expect(page.locator("#preview .tc-bubble")).to_contain_text("Post 1")
        expect(page.locator("#examples")).to_be_hidden()
        page.get_by_role("button", name="Save and schedule…").dblclick()
        page.get_by_role("button", name="Schedule it").dblclick()
        page.get_by_role("link", name="Open the schedule").click()
        page.get_by_role("link", name="The feed's items").click()

        blog.posts += [post(2), post(3)]
        page.get_by_role("button", name="Read it now").click()
        page.get_by_label("Post 2").uncheck()
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#message .tc-bubble")).to_have_text("Post 3")
        page.get_by_role("link", name="Send now…").click()
        page.get_by_role("button", name="Send now", exact=True).dblclick()
        expect(page.locator("#report")).to_be_visible()
    assert (Schedule.objects.count(), Run.objects.get().data["item"]["title"]) == (1, "Post 3")


def test_a_sender_writes_against_the_body_that_a_hook_got(bot, open_as):
    page, campaign = open_as(make_staff("Sender")), make_campaign(bot, "From {{ data.name }}")
    page.goto(address(campaign))
    page.click("#more > summary")
    page.get_by_role("button", name="Add an incoming webhook…").click()
    page.get_by_role("button", name="Make its address").dblclick()
    url = page.locator("#hook-address").inner_text()
    page.get_by_role("link", name="I have copied it").click()

    assert httpx.post(url, json={"name": "Ada"}, trust_env=False).status_code == 422
    expect(page.locator("#fields")).to_have_text("{{ data.name }}")
    page.get_by_role("link", name="Use this message…").click()
    page.get_by_role("button", name="Use this message").click()
    page.get_by_role("link", name="Open the campaign").click()
    expect(page.locator(".tc-bubble")).to_have_text("From Ada")
    assert httpx.post(url, json={"name": "Ada"}, trust_env=False).status_code == 201
