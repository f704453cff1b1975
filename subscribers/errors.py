class Refusal(Exception):
    """A request that cannot be met. Its text is one sentence for staff that names the cause."""


class KeyReused(Refusal):
    """An idempotency key came back with a different request."""
