import telegram

from broadcasts.botapi.json_types import Json


def as_html(message: Json) -> str:
    """An incoming message's text with its formatting."""
    # Not the post that it replies to, which may be of a kind that the library cannot read.
    own = {name: value for name, value in message.items() if name != "reply_to_message"}
    return telegram.Message.de_json(own).text_html or ""
