from celery import current_app

from broadcasts.runtime import queues


class Unreachable(Exception):
    pass


def backlog() -> dict[str, int] | None:
    """The messages that wait in each queue, or None if the broker does not respond."""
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
