import signal
from contextlib import suppress

from billiard.util import set_pdeathsig


def stop_with_parent() -> None:
    """Asks for a SIGTERM. Celery's own `set_pdeathsig` asks for SIGKILL whatever it is given."""
    with suppress(OSError):  # only Linux has it
        set_pdeathsig(signal.SIGTERM)
