"""The signing key's fingerprint, by which a database knows the key that it was used with."""

from pathlib import Path

from django.conf import settings
from django.db import connection

from broadcasts.models import KeyFingerprint
from broadcasts.runtime import command_line
from subscribers import keys
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def remember() -> None:
    KeyFingerprint.objects.update_or_create(pk=1, defaults={"digest": _digest()})


def require_same() -> None:
    """A database without a fingerprint takes that of the present key."""
    if not KeyFingerprint.objects.exists():
        KeyFingerprint.objects.get_or_create(pk=1, defaults={"digest": _digest()})
    if found := _mismatch():
        raise Refusal(found)


def problem() -> str:
    """This check writes nothing, and can be asked of a database that is not migrated."""
    if KeyFingerprint._meta.db_table not in connection.introspection.table_names():
        return ""
    return _mismatch()


def _mismatch() -> str:
    if not (known := KeyFingerprint.objects.first()):
        return ""
    # Asked before the digest, which would generate a key.
    if not settings.TELECAST_SIGNING_KEY and not _file().exists():
        return _("The signing key is missing, and this database was used with one.") + " " + _cure()
    if known.digest != _digest():
        return _("The signing key is not the one that this database was used with.") + " " + _cure()
    return ""


def _digest() -> str:
    return keys.keyed_hash("fingerprint")


def _file() -> Path:
    return settings.TELECAST_HOME / "signing.key"


def _cure() -> str:
    words = _(
        "Put that key back into %(file)s or TELECAST_SIGNING_KEY: every backup holds it. If it is "
        "lost for good, run “%(command)s”. The links in sent messages then stop "
        "working, and people who were erased are not recognised, even if they were banned."
    )
    return words % {"file": _file(), "command": command_line.of("accept_signing_key")}
