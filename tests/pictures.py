"""Takes the manual's pictures from a fresh demo. `make pictures` runs it.

It needs Chromium, and a font with emoji such as fonts-noto-color-emoji.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.harness.processes import ROOT, free_port

FOLDER = ROOT / "docs/images"
# The links that lead to each picture from the home page, and what to wait for there.
PICTURES = {
    "editor": (["Campaigns", "Book of the month"], "#preview img"),
    "calendar": (["Calendar"], "h2"),
    "overview": (["Overview"], "canvas"),
    "report": (["Runs and reports", "New this week"], "canvas"),
    "automation": (["Automations", "Welcome series"], "h2"),
    "newsletter": (["Schedules", "The Monday letter"], "text=Write this issue"),
    "article": (["Campaigns", "Reading guide"], "#preview figure"),
    "feed": (["Schedules", "Blog digest", "The feed's items"], "h2"),
}


@contextmanager
def demo():
    """Gives what it prints at its start, such as its address and password."""
    command = [sys.executable, ROOT / "manage.py", "demo", "--port", str(free_port())]
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"TELECAST_HOME": home}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as run:
            try:
                printed = ""
                while "Logs:" not in printed:
                    printed += run.stdout.readline() or sys.exit("The demo did not start.")
                yield dict(re.findall(r"^(\w+): +(\S+)$", printed, re.M))
            finally:
                run.terminate()


def take(page, name):
    links, last_to_come = PICTURES[name]
    for link in links:
        page.get_by_role("link", name=link).first.click()
        page.wait_for_load_state("networkidle")
    page.wait_for_selector(last_to_come)
    page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")
    picture.save(FOLDER / f"{name}.webp", lossless=True, quality=100)


def main(names):
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with demo() as printed, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-lcd-text"])
        page = browser.new_page(locale="en-GB", timezone_id="UTC", reduced_motion="reduce")
        page.set_viewport_size({"width": 1366, "height": 860})
        page.goto(printed["Admin"])
        page.fill("input[type=text]", printed["Login"])
        page.fill("input[type=password]", printed["Password"])
        page.keyboard.press("Enter")
        page.wait_for_url(printed["Admin"])
        for name in names:
            page.goto(printed["Admin"])
            take(page, name)


if __name__ == "__main__":
    main(sys.argv[1:] or PICTURES)
