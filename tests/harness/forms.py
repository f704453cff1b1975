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


def campaign_form(text, **fields):
    parts = ("translations", "attachments", "buttons")
    counts = {f"{part}-{count}_FORMS": 0 for part in parts for count in ("TOTAL", "INITIAL")}
    return {"name": "News", "text": text, "link_preview": "on", **counts, **fields}


def as_shown(response):
    """Every field of a page that nobody has touched."""
    reader = _Fields()
    reader.feed(re.sub(r"<template.*?</template>", "", response.text, flags=re.DOTALL))
    return {name: value for name, value in reader.fields.items() if name}


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.fields, self._select, self._area = {}, None, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = None if "disabled" in attrs else attrs.get("name"), attrs.get("type")
        if tag == "input" and kind == "checkbox":
            if "checked" in attrs:
                self.fields[name] = attrs.get("value", "on")
        elif tag == "input" and kind != "file":
            self.fields[name] = attrs.get("value", "")
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in attrs or self._select not in self.fields):
            self.fields[self._select] = attrs["value"]
        elif tag == "textarea":
            self._area = name

    def handle_data(self, data):
        if self._area:
            self.fields[self._area] = re.sub("\r?\n", "\r\n", data.removeprefix("\n"))
            self._area = None
