import shutil

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.harness.furniture import furnished
from tests.harness.processes import program
from tests.harness.site_map import whole_pages

# The headless shell comes first, because it starts faster.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, _BROWSERS)), None) or program("chromium", "chromium")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")  # Playwright leaves a loop running
        # With that loop, Django keeps a second connection. It may be to a file since replaced.
        connections.close_all()
        yield playwright.chromium.launch(executable_path=path, args=[*_OFFLINE, "--disable-gpu"])


@pytest.fixture
def open_as(browser, web, install, login):
    """Pages that fail the test on a console error, or a request to another host."""
    problems = []

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1", "http://localhost:", "blob:", "data:")):
            problems.append(request.url)

    def new_page(user, **options):
        context = browser.new_context(base_url=install.url, **options)
        if user:
            session = login(user).cookies["sessionid"].value
            context.add_cookies([{"name": "sessionid", "value": session, "url": install.url}])
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", problems.append)
        page.on("request", note_request)
        return page

    yield new_page
    for context in browser.contexts:
        context.close()
    assert problems == []


@pytest.fixture
def every_page(web, install):
    """The HTML of every page of the admin, by its address."""
    return whole_pages(install, furnished("Sample"))
