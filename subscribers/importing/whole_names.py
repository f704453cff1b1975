"""Fits a name that may be whole, as under the heading Name, to a last name that is known."""

import re

_BETWEEN_WORDS = " ,\u3000"
_UNSPACED_SCRIPT = re.compile("[\u3040-\u9fff\uac00-\ud7af]+")  # Chinese, Japanese and Korean


def split(name: str, last_name: str, stored_first_name: str) -> tuple[str, str]:
    """The first name and the last, which together say each word once."""
    if not last_name or name == stored_first_name:
        return name, last_name
    size, is_unspaced = len(last_name), _UNSPACED_SCRIPT.fullmatch(name)
    ends = [(name[-size:], name[:-size], -1), (name[:size], name[size:], 0)]
    for end, rest, edge in ends[::-1] if is_unspaced else ends:
        is_apart = is_unspaced or not rest or rest[edge] in _BETWEEN_WORDS
        if is_apart and end.casefold() == last_name.casefold():
            return rest.strip(_BETWEEN_WORDS) or stored_first_name, last_name
    # Several words hold another last name.
    return name, last_name if len(name.split()) == 1 else ""
