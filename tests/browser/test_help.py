"""The Help links, and the manual as a browser shows it."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.harness.data import make_staff

pytestmark = pytest.mark.any_database


def test_every_page_has_help_of_its_own(every_page):
    own = re.compile(r'id="help" href="/admin/manual/docs/(?!README)')

    assert [address for address, html in every_page.items() if not own.search(html)] == []


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 390)])
def test_help_opens_the_manual_beside_the_work(open_as, theme, width):
    page = open_as(make_staff(), color_scheme=theme, viewport={"width": width, "height": 800})
    page.goto("/admin/broadcasts/delivery/")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Help").click()
    manual = opened.value

    expect(manual.get_by_role("heading", name="Why did someone not get it?")).to_be_in_viewport()
    assert manual.evaluate("document.documentElement.scrollWidth") <= width
    faults = Axe().run(manual).response["violations"]
    assert [fault["id"] for fault in faults if fault["impact"] in ("serious", "critical")] == []
    manual.get_by_role("link", name="Contents").click()
    expect(manual.get_by_role("heading", name="For operators")).to_be_visible()
