"""Deletes the stored files that nothing refers to. Copies and versions of a campaign share them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import QuerySet
from django.db.models.signals import pre_delete

from broadcasts import registry
from broadcasts.maintenance.retention import Emptied, Folder
from broadcasts.models import Attachment, Campaign, Version
from subscribers.models import Import

# A file is stored before the row that refers to it.
_GRACE = timedelta(days=1)
# In a version's JSON, so that no place for a file in a message can be overlooked.
_MEDIA_PATH = re.compile(r'"(media/[^"]+)"')


def register() -> None:
    pre_delete.connect(_delete_with_campaign, Campaign)


def folders() -> list[Folder]:
    imported = partial(Import.objects.values_list, "file", flat=True)
    return [
        Folder("media", Emptied.BY_STAFF, _all_media),
        Folder("imports", Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD, imported),
        *registry.added().folders,
    ]


def delete_unused(now: datetime, should_stop: Callable[[], bool]) -> None:
    """A file from before this database was made belongs to another, and stays."""
    made_at = MigrationRecorder.Migration.objects.earliest("applied").applied
    for path in set(_stored()).difference(*(folder.paths_in_use() for folder in folders())):
        if should_stop():
            return
        try:
            stored_at = default_storage.get_modified_time(path)
        except FileNotFoundError:
            continue  # its row was deleted meanwhile, and took it along
        if made_at < stored_at < now - _GRACE:
            default_storage.delete(path)


def _delete_with_campaign(instance: Campaign, **kwargs: object) -> None:
    attachments = Attachment.objects.filter(part__campaign=instance)
    if paths := set(_media(attachments, instance.versions.all())):
        transaction.on_commit(partial(_delete_unless_shared, paths), robust=True)


def _delete_unless_shared(paths: set[str]) -> None:
    for path in paths.difference(_all_media()):
        default_storage.delete(path)


def _stored() -> Iterator[str]:
    for folder in folders():
        try:
            _folders, names = default_storage.listdir(folder.name)
        except FileNotFoundError:
            continue  # nothing was ever stored there
        yield from (f"{folder.name}/{name}" for name in names)


def _all_media() -> Iterable[str]:
    return _media(Attachment.objects.all(), Version.objects.all())


def _media(attachments: QuerySet[Attachment], versions: QuerySet[Version]) -> Iterable[str]:
    yield from attachments.values_list("file", flat=True)
    yield from attachments.exclude(cover="").values_list("cover", flat=True)
    for message in versions.values_list("message", flat=True).iterator():
        yield from _MEDIA_PATH.findall(json.dumps(message))
