"""What a person would read on, and a browser would post from, the admin's pages."""

import html
import re

from django.utils.html import strip_tags


def words_on(response):
    """A page's text on one line, without the frame that every page has."""
    assert response.status_code == 200
    page = re.split(r'<div id="content"[^>]*>', response.text)[-1]
    return " ".join(html.unescape(strip_tags(page.replace("<", " <"))).split())


def hidden_inputs(response):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', response.text))


def campaign_form(text, **fields):
    parts = ("translations", "attachments", "buttons")
    counts = {f"{part}-{count}_FORMS": 0 for part in parts for count in ("TOTAL", "INITIAL")}
    return {"name": "News", "text": text, "link_preview": "on", **counts, **fields}
