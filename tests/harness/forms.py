"""What a browser would post from the admin's pages."""

import re


def hidden_inputs(response):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', response.text))


def campaign_form(text, **fields):
    parts = ("translations", "attachments", "buttons")
    counts = {f"{part}-{count}_FORMS": 0 for part in parts for count in ("TOTAL", "INITIAL")}
    return {"name": "News", "text": text, "link_preview": "on", **counts, **fields}
