import sys
from contextlib import contextmanager


class TooManySteps(BaseException):
    """Not an Exception, so that the code under test cannot catch it."""


@contextmanager
def at_most(allowed):
    """A step is a line of Python, or 20 characters of a text whose method is called."""
    steps = 0

    def count_line(frame, event, arg):
        nonlocal steps
        steps += 1
        if steps > allowed:
            raise TooManySteps(f"more than {allowed}")
        return count_line

    def count_method(frame, event, method):
        nonlocal steps
        if event == "c_call" and isinstance(text := getattr(method, "__self__", None), str):
            steps += 0 if method.__name__.endswith("with") else len(text) // 20

    before = sys.gettrace(), sys.getprofile()
    sys.settrace(count_line)
    sys.setprofile(count_method)
    try:
        yield
    finally:
        sys.settrace(before[0])
        sys.setprofile(before[1])
