"""Hashes that are stored, so the same content must give the same hash in every release.

An approval finds its version by a digest, and a repeated key is compared by its request's hash.
If a new optional field changed them, an upgrade would void approvals and refuse old keys.
"""

import hashlib
import json
from collections.abc import Container

from broadcasts.botapi.json_types import Json


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def without_new_defaults(fields: Json, defaults: Json, released: Container[str]) -> Json:
    """Leaves out each field that the first release did not have, while it has its default."""
    return {
        name: value
        for name, value in fields.items()
        if name in released or name not in defaults or value != defaults[name]
    }
