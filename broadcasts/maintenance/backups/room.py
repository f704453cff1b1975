"""Keeps a backup from taking the room that sending needs."""

import io
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.template.defaultfilters import filesizeformat

from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def require(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free - size < settings.TELECAST_LOW_DISK_MB * 2**20:
        words = _(
            "There is not enough room: the disk has %(free)s free, and %(spare)d MB must stay "
            "free (TELECAST_LOW_DISK_MB)."
        )
        raise Refusal(
            words % {"free": filesizeformat(free), "spare": settings.TELECAST_LOW_DISK_MB}
        )


class _Careful(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        require(Path(str(self.name)).parent, memoryview(data).nbytes)
        return super().write(data)


def new_file(path: Path) -> io.BufferedWriter:
    """A private file that stops growing before the disk is low, as its size cannot be foreseen."""
    path.touch(0o600)
    return io.BufferedWriter(_Careful(path, "w"), 2**20)
