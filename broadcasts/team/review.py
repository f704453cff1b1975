"""All that an approver must know of a request, for the admin and the API alike."""

from dataclasses import dataclass

from broadcasts.models import Approval, Campaign, Version
from broadcasts.team import approvals, changes, describing
from broadcasts.team.changes import Change
from broadcasts.team.describing import Parts


@dataclass(frozen=True)
class Review:
    parts: Parts
    earlier: Version | None  # last approved or, for a correction, what the run says now
    changes: list[Change]


def of(approval: Approval) -> Review:
    parts = describing.of_version(approval.version)
    if approval.run:
        is_ahead = approval.run.version.message != approval.version.message
        earlier = approval.run.version if is_ahead else None
    else:
        last = approvals.previous(approval)
        earlier = last.version if last else None
    if not earlier:
        return Review(parts, None, [])
    return Review(parts, earlier, changes.between(describing.of_version(earlier), parts, Campaign))
