"""Telegram's own parser. These calls need no client, and so no network."""

import json
from functools import cache

import tdjson


def parse(html):
    """The text with its `entities`, or an error with its `message`."""
    _silence()
    mode = {"@type": "textParseModeHTML"}
    return _execute({"@type": "parseTextEntities", "text": html, "parse_mode": mode})


@cache
def _silence():
    _execute({"@type": "setLogVerbosityLevel", "new_verbosity_level": 0})


def _execute(request):
    return json.loads(tdjson.td_execute(json.dumps(request).encode()))
