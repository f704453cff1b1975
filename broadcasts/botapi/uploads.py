"""A file for a request. It stands apart so that composing need not load the client's libraries."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
