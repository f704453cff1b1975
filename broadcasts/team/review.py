"""All that an approver must know of a request, for the admin and the API alike."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from broadcasts import registry
from broadcasts.composing import data, lookups
from broadcasts.composing.message import Message
from broadcasts.models import Approval, Campaign, Version
from broadcasts.team import approvals, changes, descriptions
from broadcasts.team.changes import Change
from broadcasts.team.descriptions import Parts


@dataclass(frozen=True)
class Review:
    parts: Parts
    earlier: Version | None  # last approved or, for a correction, what the run says now
    changes: list[Change]
    data_note: str = ""  # if a program, a hook or a feed gives some of its words


def of(approval: Approval) -> Review:
    parts = descriptions.of_version(approval.version)
    if approval.run:
        is_ahead = approval.run.version.message != approval.version.message
        earlier = approval.run.version if is_ahead else None
    else:
        last = approvals.previous(approval)
        earlier = last.version if last else None
    changed = changes.between(descriptions.of_version(earlier), parts, Campaign) if earlier else []
    notes = [_data_note(Message.of(approval.version))]
    if "list" in approval.version.audience:
        notes = [_("The approval covers this very list. Another file needs a new one.")]
    if not approval.run:
        for notes_on in registry.added().approval_notes:
            notes += notes_on(approval.version.campaign)
    return Review(parts, earlier, changed, " ".join(filter(None, notes)))


def _data_note(message: Message) -> str:
    if not (names := data.names(message)):
        return ""
    words = _(
        "Part of this message comes from a program’s data: %s. "
        "An approval covers whatever words and addresses the program puts there."
    )
    return words % data.listed([lookups.written(name[:1]) for name in names])
