from typing import Any

import telegram


def as_html(message: dict[str, Any]) -> str:
    """An incoming message's text with its formatting."""
    return telegram.Message.de_json(message).text_html or ""
