import sys

import billiard


def are_safe() -> bool:
    """On macOS, the system's libraries can crash in a forked process. Windows cannot fork."""
    return sys.platform != "darwin" and billiard.get_start_method() == "fork"
