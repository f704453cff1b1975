from typing import Any

# An object whose shape is Telegram's to decide, such as a request's parameters or an update.
Json = dict[str, Any]
