"""The admin with a screen reader's needs, with a keyboard alone, and on a phone."""

from importlib.resources import files

import pytest
from playwright.sync_api import expect

from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot, Subscriber
from tests.harness.data import make_staff

pytestmark = pytest.mark.any_database
DESK, PHONE = {"width": 1366, "height": 800}, {"width": 375, "height": 667}
AXE = files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8")
# The dark theme changes only colours, so only the rules about colour are run again for it.
SERIOUS_FAULTS = """async () => {
  document.head.insertAdjacentHTML("beforeend", "<style>* { transition: none !important }</style>");
  const isSerious = ({ impact }) => ["serious", "critical"].includes(impact);
  const found = [];
  const quickly = { resultTypes: ["violations"], preload: false };
  const colours = { runOnly: ["color-contrast", "link-in-text-block"] };
  for (const [theme, options] of [["light", {}], ["dark", colours]]) {
    document.documentElement.className = theme;
    const { violations } = await axe.run({ ...quickly, ...options });
    for (const { id, nodes: [node] } of violations.filter(isSerious)) {
      found.push(`${theme} ${id}: ${node.html.slice(0, 150)} ${node.any[0]?.message}`);
    }
  }
  for (const control of document.querySelectorAll("[x-on\\\\:click]")) {
    const isReached = control.matches("a[href], button, input, [tabindex]");
    if (control.checkVisibility() && !isReached) found.push(`for a mouse: ${control.outerHTML}`);
  }
  return found;
}"""


def faults(page):
    page.set_viewport_size(DESK)
    page.evaluate(AXE)
    found = page.evaluate(SERIOUS_FAULTS)
    page.set_viewport_size(PHONE)
    if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        found.append("wider than a phone")
    return found


def test_no_page_has_a_serious_fault_or_is_wider_than_a_phone(open_as, every_page):
    staff, visitor, found = open_as(make_staff()), open_as(None), []
    for page, path in [(visitor, "/admin/login/"), *((staff, path) for path in every_page)]:
        page.set_viewport_size(DESK)
        page.goto(path)
        expect(page.locator(".htmx-request")).to_have_count(0)
        found += [f"{path.partition('?')[0]} {fault}" for fault in faults(page)]
    assert len(every_page) > 90 and not found, "\n".join(found)


def tab_to(page, control):
    for _press in range(60):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return page.keyboard.press("Enter")
    pytest.fail(f"The Tab key does not reach {control}")


@pytest.mark.parametrize("screen", [DESK, PHONE], ids=["desk", "phone"])
def test_a_keyboard_skips_the_menu_changes_the_theme_and_logs_out(open_as, bot, screen):
    page = open_as(make_staff(), viewport=screen)
    page.goto(address(Campaign))

    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("#content :focus")).to_be_visible()

    if screen is PHONE:
        tab_to(page, page.get_by_role("button", name="Menu", exact=True))
        expect(page.get_by_role("button", name="Close the menu")).to_be_focused()
    tab_to(page, page.locator("#account"))
    expect(page.get_by_role("button", name="Dark")).to_be_visible()
    tab_to(page, page.get_by_role("button", name="Dark"))
    expect(page.locator("html")).to_contain_class("dark")
    page.evaluate(AXE)
    assert page.evaluate(SERIOUS_FAULTS) == []
    tab_to(page, page.get_by_role("button", name="Log out"))
    page.wait_for_url(lambda url: "/log" in url)
    page.goto("/admin/")
    assert "/login/" in page.url


def test_the_sidebar_fits_a_laptop_and_leads_to_every_list(open_as, bot):
    Bot.objects.update(has_inbox=True, updates=Bot.Updates.POLL)
    page = open_as(make_staff())
    page.goto("/admin/")
    lines = page.locator("#menu a")
    expect(lines.filter(has_text="Inbox")).to_have_count(1)

    # What a browser's own bars leave of 1366x768 and of 1280x720, and a window that is narrower.
    for width, height in [(1366, 650), (1280, 600), (1024, 600)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.locator("#menu").evaluate("menu => menu.scrollHeight <= menu.clientHeight")
        expect(lines.last).to_be_in_viewport(ratio=1)
        expect(page.locator("#account")).to_be_in_viewport(ratio=1)

    for group, tab in [("Set-up", "Roles"), ("Set-up", "System")]:
        lines.filter(has_text=group).click()
        page.get_by_role("navigation", name=group).get_by_role("link", name=tab).click()
        expect(page.locator("#breadcrumbs")).to_have_text(f"{group} {tab}")


def test_a_phone_shows_a_subscriber_in_a_few_lines(open_as, bot):
    page = open_as(make_staff(), viewport=PHONE)
    page.goto(address(Subscriber))

    assert page.locator(".data-row").first.bounding_box()["height"] < 100
    expect(page.locator(".data-row").first).to_be_in_viewport()
    page.get_by_role("button", name="More…").click()
    expect(page.get_by_label("Segment")).to_be_visible()

    page.locator(".action-select").first.check()
    page.select_option("[name=action]", index=1)
    assert faults(page) == []


def test_the_simulator_shows_a_phone_one_chat_at_a_time(open_as, bot, settings):
    page = open_as(None, viewport=PHONE)
    page.goto(settings.TELEGRAM_API_URL)
    page.get_by_role("button", name="Play a new person").click()
    page.get_by_label("Message", exact=True).fill("Good morning")
    page.keyboard.press("Enter")

    expect(page.locator("#messages")).to_contain_text("Good morning")
    assert page.locator("#messages").bounding_box()["width"] == PHONE["width"]
    assert faults(page) == []
    page.get_by_role("button", name="Chats").click()
    expect(page.get_by_role("button", name="Sample visitor")).to_be_visible()
