import sys

import billiard


def are_safe() -> bool:
    """Whether forks are safe. macOS's libraries can crash after one, and Windows has none."""
    return sys.platform != "darwin" and billiard.get_start_method() == "fork"
