import os


def lower() -> None:
    """An import takes all the CPU that it is given, and sending must not wait for it."""
    if hasattr(os, "nice"):
        os.nice(19)
