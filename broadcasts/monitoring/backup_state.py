"""What the checks say of the last good backup."""

from itertools import takewhile
from typing import NamedTuple

from django.conf import settings
from django.utils.timesince import timesince

from broadcasts.runtime import backup_folder, command_line
from subscribers import phrases
from subscribers.phrases import gettext as _

_OVERDUE_SECONDS = 26 * 3600  # a day, the hour that clocks may go back, and time to write it


class State(NamedTuple):
    note: str
    cure: str  # empty when all is well


def read() -> State:
    last = backup_folder.last_good()
    notes = [_("There is no backup yet.")]
    if last:
        facts = {"age": timesince(last.label.made_at), "file": last.path}
        notes = [_("The last good backup is %(age)s old: %(file)s.") % facts]
        if last.is_on_same_disk:
            notes.append(
                _(
                    "It is on the same disk as Telecast's data. Copy it elsewhere, or set "
                    "TELECAST_BACKUP_DIR to a folder on another disk."
                )
            )
    damaged = takewhile(lambda backup: backup.was_found_damaged, backup_folder.known())
    notes += [_("%s is damaged.") % backup.path for backup in damaged]
    cure = ""
    if not settings.TELECAST_BACKUPS_KEPT:
        notes.append(_("Nightly backups are switched off."))
    elif failure := backup_folder.failure():
        cure = _("The nightly backup failed, and is tried again each hour: %s") % failure
    elif not last or last.age_seconds > _OVERDUE_SECONDS:
        cure = _("Run “%s”, and see that the “slow” worker runs, which makes them.")
        cure %= command_line.of("backup")
    return State(phrases.join(" ", notes), cure)
