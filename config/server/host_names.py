"""Reads the host name that an operator gives."""

import idna
from django.utils.translation import gettext as _

from subscribers.errors import Refusal


def read(text: str) -> str:
    """In the ASCII form that browsers send, and that certificates bear."""
    try:
        name = idna.encode(text.strip(), uts46=True, std3_rules=True).decode().removesuffix(".")
    except UnicodeError:
        name = ""
    _rest, dot, ending = name.rpartition(".")
    if name == "localhost" or (dot and ending[:1].isalpha()):
        return name
    words = _(
        "“%s” is not a host name. Give one such as telecast.example.org, with no https://, port "
        "or path. An IP address will not do."
    )
    raise Refusal(words % text)
