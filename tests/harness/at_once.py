from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from subscribers.errors import Refusal


def at_once(*calls):
    """Each call's result or refusal, from a thread and a connection of its own."""
    ready = Barrier(len(calls))

    def make(call):
        try:
            connection.ensure_connection()
            ready.wait()
            return call()
        except Refusal as problem:
            return problem
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(make, calls))
