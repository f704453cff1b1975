"""The pool that Celery uses with a broker that it must poll, made to survive a process's death."""

import os
import tempfile

from billiard import pool as billiard


class Pool(billiard.Pool):
    """All processes share two pipes. One that died with billiard's own lock would stop the rest."""

    def _setup_queues(self) -> None:
        super()._setup_queues()
        self._inqueue._rlock, self._outqueue._wlock = _FileLock(), _FileLock()


class _FileLock:
    """The system frees it when its holder dies."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  It lasts as long as the pool.

    def acquire(self) -> None:
        os.lockf(self._file.fileno(), os.F_LOCK, 0)

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        os.lockf(self._file.fileno(), os.F_ULOCK, 0)
