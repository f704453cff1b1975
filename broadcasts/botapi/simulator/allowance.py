import time
from dataclasses import dataclass


@dataclass(slots=True)
class Allowance:
    """A token bucket, which lets its user get `burst_seconds` ahead of the rate."""

    burst_seconds: float = 0.25
    _used_until: float = 0

    def take(self, cost: int, rate: float) -> bool:
        """A rate of 0 is no limit."""
        now = time.monotonic()
        if rate and self._used_until - now > self.burst_seconds:
            return False
        self._used_until = max(self._used_until, now) + (cost / rate if rate else 0)
        return True
