"""The encryption key is generated only for a database that holds nothing encrypted."""

from pathlib import Path

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db import connection

from broadcasts.models import Webhook
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def require() -> None:
    if found := problem():
        raise Refusal(found)
    if not settings.TELECAST_ENCRYPTION_KEYS:
        _take()


def problem() -> str:
    """This check writes nothing, and can be asked of a database that is not migrated."""
    if not settings.TELECAST_ENCRYPTION_KEYS and _file().exists():  # it has come since the start
        _take()
    if settings.TELECAST_ENCRYPTION_KEYS or not (_file().exists() or _is_needed()):
        return ""
    words = _(
        "The encryption key is missing, and the bots' tokens cannot be read without it. Put it "
        "back into %s or TELECAST_ENCRYPTION_KEYS: every backup holds it. If it is lost for good, "
        "write the output of “openssl rand -hex 32” there. Then enter each token again, replace "
        "each outgoing webhook's secret, and reset second factors."
    )
    return words % _file()


def _take() -> None:
    settings.TELECAST_ENCRYPTION_KEYS = settings.GENERATE_ENCRYPTION_KEY().replace(",", " ").split()


def _is_needed() -> bool:
    tables = connection.introspection.table_names()
    holders = (Bot, Webhook, Authenticator)
    return any(each._meta.db_table in tables and each._base_manager.exists() for each in holders)


def _file() -> Path:
    return settings.TELECAST_HOME / "encryption.key"
