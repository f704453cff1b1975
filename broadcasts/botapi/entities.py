import telegram

from broadcasts.botapi.json_types import Json


def as_html(message: Json) -> str:
    """An incoming message's text with its formatting."""
    return telegram.Message.de_json(message).text_html or ""
