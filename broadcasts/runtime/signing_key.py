"""The signing key's fingerprint, by which a database knows the key that it was used with."""

from django.conf import settings
from django.db import connection

from broadcasts.models import KeyFingerprint
from subscribers import keys
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def remember() -> None:
    KeyFingerprint.objects.update_or_create(pk=1, defaults={"digest": _digest()})


def require_same() -> None:
    """A database without a fingerprint takes that of the present key."""
    known, _new = KeyFingerprint.objects.get_or_create(pk=1, defaults={"digest": _digest()})
    if known.digest != _digest():
        raise Refusal(_cure())


def problem() -> str:
    """This check writes nothing, and can be asked of a database that is not migrated."""
    if KeyFingerprint._meta.db_table not in connection.introspection.table_names():
        return ""
    return _cure() if KeyFingerprint.objects.exclude(digest=_digest()).exists() else ""


def _digest() -> str:
    return keys.keyed_hash("fingerprint")


def _cure() -> str:
    return _(
        "The signing key is not the one that this database was used with. Put that key back "
        "into %s or TELECAST_SIGNING_KEY: every backup holds it. If it is lost for good, run "
        "“telecast accept_signing_key”. The links in sent messages then stop working, and "
        "people who were erased are not recognised, even if they were banned."
    ) % (settings.TELECAST_HOME / "signing.key")
