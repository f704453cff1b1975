"""What a person would read on, and a browser would post from, the admin's pages."""

import html
import re
from html.parser import HTMLParser

from django.utils.html import strip_tags


def words_on(response):
    """A page's text on one line, without the frame that every page has."""
    assert response.status_code == 200
    page = re.split(r'<div id="content"[^>]*>', response.text)[-1]
    return " ".join(html.unescape(strip_tags(page.replace("<", " <"))).split())


def hidden_inputs(response):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', response.text))


def confirmed(client, response):
    """Presses the button of the confirmation that a response leads to."""
    return client.post(response.url, hidden_inputs(client.get(response.url)))


def campaign_form(text, **fields):
    parts = ("translations", "attachments", "buttons")
    counts = {f"{part}-{count}_FORMS": 0 for part in parts for count in ("TOTAL", "INITIAL")}
    return {"name": "News", "text": text, "link_preview": "on", **counts, **fields}


def as_shown(response):
    """Every field of a page that nobody has touched."""
    found = fields_in(response.text).items()
    return {name: re.sub("\r?\n", "\r\n", given[-1]) for name, given in found if given}


def fields_in(form):
    """The values of each field, as a list."""
    return _Fields(form).found


class _Fields(HTMLParser):
    def __init__(self, form):
        super().__init__()
        self.found, self._select, self._area = {}, {}, None
        self.feed(re.sub(r"<template.*?</template>", "", form, flags=re.S))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = None if "disabled" in given else given.get("name"), given.get("type")
        if tag == "select":
            self._select = given
        elif tag == "datalist":
            self._select = {}
        elif tag == "option" and self._select.get("name"):
            name, value = self._select["name"], given.get("value") or ""
            if "multiple" in self._select:
                self.found.setdefault(name, []).extend([value] if "selected" in given else [])
            elif "selected" in given or name not in self.found:
                self.found[name] = [value]
        elif tag == "textarea":
            self._area = name
        elif kind in ("checkbox", "radio") and name and "checked" in given:
            self.found.setdefault(name, []).append(given.get("value", "on"))
        elif tag == "input" and name and kind not in ("checkbox", "radio", "file"):
            self.found[name] = [given.get("value") or ""]

    def handle_data(self, text):
        if self._area:
            self.found[self._area], self._area = [text.removeprefix("\n")], None
