from celery import current_app

from broadcasts.runtime import queues


def backlog() -> dict[str, int] | None:
    """The messages that wait in each queue, or None if the broker does not answer."""
    try:
        with current_app.connection_for_write() as broker:
            bound = (current_app.amqp.queues[name](broker.default_channel) for name in queues.NAMES)
            return {queue.name: queue.queue_declare().message_count for queue in bound}
    except Exception:  # each transport has errors of its own
        return None
