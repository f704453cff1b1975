import logging

from celery import current_app
from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.runtime import queues

logger = logging.getLogger(__name__)


class Unreachable(Exception):
    pass


def backlog() -> dict[str, int] | None:
    """The messages that wait in each queue, or None if the broker does not answer."""
    try:
        return ask_for_backlog()
    except Unreachable:
        return None


def ask_for_backlog() -> dict[str, int]:
    try:
        with current_app.connection_for_write() as broker:
            bound = (current_app.amqp.queues[name](broker.default_channel) for name in queues.NAMES)
            return {queue.name: queue.queue_declare().message_count for queue in bound}
    except Exception as error:  # each transport has errors of its own
        raise Unreachable(str(error).strip().partition("\n")[0][:300]) from None


def warning() -> str:
    if not settings.TELECAST_BROKER_IS_UNVERIFIED:
        return ""
    return _(
        "The broker's certificate is not verified, so another server could pose as it. Add "
        "?ssl_cert_reqs=required to CELERY_BROKER_URL, and for a private authority also "
        "&ssl_ca_certs=/path/to/its.pem"
    )


def log_warning() -> None:
    """As a process starts."""
    if words := warning():
        logger.warning(words)
