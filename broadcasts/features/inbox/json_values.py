"""Takes values from a message. A relayed one may hold anything, so no type is trusted."""

from broadcasts.botapi.json_types import Json


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value.replace("\0", "").encode(errors="replace").decode() if type(value) is str else ""


def as_number(value: object) -> int | None:
    return value if type(value) is int and 0 < value < 2**53 else None


def given(fields: Json) -> Json:
    """Libraries that relay a message write what it lacks as null or false."""
    return {key: value for key, value in fields.items() if value is not None and value is not False}
