"""Walks every form of the admin, so that a new one has to keep work as the others do."""

import re
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest
from django.apps import apps
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from broadcasts.models import Campaign, FormKey
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot
from tests.harness.data import fresh, make_staff
from tests.harness.files import photo

pytestmark = pytest.mark.any_database
PASSWORD = "a long password"
FORM = "form:has([data-key])"
# Changes the first field that can be changed, as its kind allows, and says which that was.
CHANGE = """(form, number) => {
  const isUsable = (field) => field.name && field.checkVisibility() && field.length !== 1;
  const kinds =
    "[type=text] textarea [type=number] select [type=radio]:not(:checked) [type=checkbox]";
  const fields = kinds.split(" ").flatMap((kind) => [...form.querySelectorAll(`${kind}:enabled`)]);
  // A schedule's times are stored by their confirmation, and only the rest by its own page.
  if (location.pathname.includes("/schedule/")) {
    fields.unshift(...form.querySelectorAll("[name=lateness_minutes]"));
  }
  const field = fields.find(isUsable);
  if (!field) return null;
  const place = location.pathname.split("/").slice(3, 5).join("");  // so that names do not clash
  const isTick = field.matches("[type=radio], [type=checkbox]");
  if (isTick) field.checked = !field.checked;
  else if (field.matches("select")) field.selectedIndex = (field.selectedIndex + 1) % field.length;
  else if (field.name === "name") field.value = place + number;
  else if (field.name === "currency") field.value = ["EUR", "USD"][number - 1];
  else field.value = field.matches(".vDateField") ? `2040-01-0${number}` : `2${number}`;
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
  return { isTick, name: field.name, value: field.value };
}"""
CONTENTS = """(form) => [...new FormData(form)].filter(
  ([name, value]) => typeof value === "string" && name !== "csrfmiddlewaretoken"
)"""
# Submits it as another tab would.
POST = """async (form, redirect) => {
  const body = new FormData(form);
  body.set("form_key", "of another tab");
  const { type, url } = await fetch(location, { method: "POST", body, redirect });
  return { url, isCarriedOut: type === "opaqueredirect" };
}"""


@pytest.fixture
def owner(db):
    return make_staff(name="owner")


@pytest.fixture(autouse=True)
def spare_role(db):
    """For the form of a role, because the real ones outlive a test."""
    role = Group.objects.create(name="Helpers")
    yield
    Group.objects.filter(pk__gte=role.pk).delete()


@pytest.fixture
def forms(every_page):
    return {path: html for path, html in every_page.items() if "data-key" in html}


def contents(page):
    return page.locator(FORM).evaluate(CONTENTS)


def submit(page):
    with page.expect_navigation():
        page.locator(FORM).evaluate("form => { form.noValidate = true; form.requestSubmit(); }")


def log_in(page):
    page.fill("[name=username]", "owner")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")


def wait_until_put_back(page):
    expect(page.locator("#put-back")).to_be_visible()
    page.wait_for_load_state()


def stored():
    tables = [m for m in apps.get_models(include_auto_created=True) if m not in (Session, FormKey)]
    return {model: list(model.objects.order_by("pk").values()) for model in tables}


def check_back(page):
    typed = contents(page)
    page.goto("/healthz")
    page.go_back(wait_until="commit")
    wait_until_put_back(page)
    assert contents(page) == typed


def check_ended_session(page):
    """The login leads back to the page, which then puts its work back as it does after Back."""
    cookies = page.context.cookies()
    page.context.clear_cookies(name="sessionid")
    before, led_to = stored(), page.locator(FORM).evaluate(POST, "follow")["url"]
    page.context.add_cookies(cookies)
    assert page.url.endswith(parse_qs(urlsplit(led_to).query)["next"][0]) and stored() == before


def check_repeat(page):
    """Says whether the form was complete enough to be carried out."""
    if not page.locator(FORM).evaluate(POST, "manual")["isCarriedOut"]:
        return False
    before = stored()
    assert page.locator(FORM).evaluate(POST, "manual")["isCarriedOut"] and stored() == before
    return True


def check_stale(page):
    typed, before = page.locator(FORM).evaluate(CHANGE, 2), stored()
    submit(page)
    expect(page.locator("#changed-meanwhile")).to_be_visible()
    assert stored() == before
    assert typed["isTick"] or page.input_value(f"[name={typed['name']}]") == typed["value"]


def test_every_form_keeps_work_acts_once_and_overwrites_nothing(open_as, owner, forms, subtests):
    page, checked = open_as(owner), Counter()
    page.on("dialog", lambda dialog: dialog.accept())
    owner.chats.create(bot=Bot.objects.get(), chat_id=77)  # which the weekly summary needs
    # Those that take away what other forms need come last.
    for path in sorted(forms, key=lambda path: bool(re.search("/(delete|erase|listen)/", path))):
        page.goto(path)
        if not (page.url.endswith(path) and page.locator(FORM).count()):
            continue  # an earlier form has ruled it out
        with subtests.test(path):
            if page.locator(FORM).evaluate(CHANGE, 1):
                check_back(page)
                check_ended_session(page)
                checked["kept"] += 1
            checked["repeated"] += check_repeat(page)
            if page.locator("[name=seen]").count():
                check_stale(page)
                checked["stale"] += 1
    assert checked >= Counter(kept=35, repeated=35, stale=13)


def test_every_form_that_posts_carries_a_key(every_page):
    # These do no more when they are repeated.
    harmless = r"/(logout|language|worker|password(_change)?|security/\w+)/$|/taskresult/"
    for path, html in every_page.items():
        for tag, inside in re.findall(r'(<form[^>]*method="post"[^>]*>)(.*?)</form>', html, re.S):
            action = re.search(r' action="([^"?]+)', tag)
            is_harmless = re.search(harmless, action[1] if action else path.partition("?")[0])
            has_no_actions = "changelist-form" in tag and 'name="action"' not in inside
            assert 'name="form_key"' in inside or is_harmless or has_no_actions, (path, tag)


def test_a_campaign_and_its_files_survive_an_error_a_login_and_a_reload(open_as, owner, bot):
    owner.set_password(PASSWORD)
    owner.save()
    page = open_as(owner)
    page.goto(address(Campaign, "add"))
    page.locator("[contenteditable=true]").first.fill("Fresh bread")
    page.get_by_role("button", name="Add a button").click()
    page.fill("[name=buttons-0-label]", "Order")
    page.fill("[name=buttons-0-value]", "https://example.org")
    page.click("#more > summary")
    page.fill("[name=expires_after_hours]", "0")
    page.set_input_files(
        "#new-files",
        {"name": "loaf.png", "mimeType": "image/png", "buffer": photo()},
    )
    page.on("dialog", lambda dialog: dialog.accept())

    def expect_all_of_it():
        expect(page.locator("#preview img")).to_have_attribute("alt", "loaf.png")
        expect(page.locator("#preview")).to_contain_text(re.compile("Fresh bread.*Order", re.S))

    submit(page)
    expect(page.get_by_text("greater than or equal to 1")).to_be_visible()
    expect_all_of_it()

    page.reload(wait_until="commit")
    wait_until_put_back(page)
    expect_all_of_it()

    page.fill("[name=name]", "Bakery")
    page.locator("#more").evaluate("more => more.open = true")
    page.fill("[name=expires_after_hours]", "")
    page.context.clear_cookies()
    submit(page)
    log_in(page)
    wait_until_put_back(page)
    expect_all_of_it()
    assert not Campaign.objects.exists()

    # A login changes the token that this tab's form must carry.
    other = page.context.new_page()
    Session.objects.all().delete()
    other.goto("/admin/")
    log_in(other)
    other.wait_for_url("/admin/")
    submit(page)

    campaign = Campaign.objects.get(
        name="Bakery", parts__text="Fresh bread", parts__buttons__label="Order"
    )
    assert campaign.first_part.attachments.get().file.read() == photo()


def test_work_that_was_left_is_offered_and_goes_with_a_logout(open_as, owner, bot):
    tag, page = bot.tags.create(name="old"), open_as(owner)

    def type_and_come_again():
        page.goto(address(tag))
        page.fill("[name=name]", "new")
        page.goto("/admin/")
        page.goto(address(tag))
        expect(page.locator("[name=name]")).to_have_value("old")

    type_and_come_again()
    page.get_by_role("button", name="Put back what I typed").click()
    wait_until_put_back(page)
    expect(page.locator("[name=name]")).to_have_value("new")

    page.get_by_role("button", name="Discard it").click()
    expect(page.locator("[name=name]")).to_have_value("old")
    page.wait_for_load_state()
    expect(page.locator("#left-work")).to_be_hidden()

    type_and_come_again()
    with page.expect_navigation():
        page.locator("#logout-form").evaluate("form => form.requestSubmit()")
    assert page.evaluate("sessionStorage.length") == 0
    assert fresh(tag).name == "old"
