"""How the sender treats each kind of run. docs/guarantees.md has this module as a table."""

from dataclasses import dataclass
from enum import IntEnum

from django.db.models import Q

from broadcasts.models import Reason, Run
from subscribers.models import Admission, Reachability, Status


class Priority(IntEnum):
    PROMPT = 0
    SERVICE = 1  # but only half of the rate, unless nothing else wants the rest
    URGENT = 2
    SHARED = 3


@dataclass(frozen=True)
class Policy:
    priority: Priority
    # Whether it brings a new message. A correction or a recall reaches whoever has the old one.
    is_new: bool = True
    needs_consent: bool = True
    is_considerate: bool = True  # it keeps to quiet hours and the frequency cap
    # A broadcast's failures say something about the rest of it. A rolling run's say only that one
    # caller had bad ids or data, so it neither sends one message first nor pauses for them.
    learns_from_failures: bool = True

    def reason_to_skip(
        self, subscribed: bool, reachability: str, admission: str = ""
    ) -> Reason | None:
        """A recall never asks. A correction has new words, which a banned person must not read."""
        if admission:
            return Reason.BANNED if admission == Admission.BANNED else Reason.WAITING_TO_JOIN
        if not self.is_new:
            return None
        if not self.needs_consent:
            # Someone who was unreachable may have started the bot since, so Telegram decides.
            return Reason.UNREACHABLE if reachability == Reachability.BLOCKED else None
        if not subscribed:
            return Reason.UNSUBSCRIBED
        return None if reachability == Reachability.REACHABLE else Reason.UNREACHABLE

    @property
    def may_be_written_to(self) -> Q:
        """The subscribers for whom there is no reason to skip."""
        if not self.is_new:
            return Q()
        if not self.needs_consent:
            return Q(admission="") & ~Q(reachability=Reachability.BLOCKED)
        return Status.ACTIVE.condition


# Conditions on deliveries.
COUNTS_FOR_CAP = Q(run__kind=Run.Kind.SEND, run__mode__in=("", Run.Mode.ORDINARY))
MAY_DRIVE_AWAY = Q(run__kind=Run.Kind.SEND) & ~Q(run__mode=Run.Mode.SERVICE)

_AMENDMENT = Policy(Priority.SHARED, is_new=False, needs_consent=False, is_considerate=False)
_SERVICE = Policy(
    Priority.SERVICE, needs_consent=False, is_considerate=False, learns_from_failures=False
)
_PROMPT = Policy(Priority.PROMPT, is_considerate=False, learns_from_failures=False)


def of(run: Run) -> Policy:
    if run.kind != Run.Kind.SEND:
        return _AMENDMENT
    if run.mode == Run.Mode.SERVICE:
        return _SERVICE
    if run.mode == Run.Mode.PROMPT:
        return _PROMPT
    return Policy(
        Priority.URGENT if run.urgent else Priority.SHARED,
        is_considerate=not run.urgent,
        learns_from_failures=not run.is_rolling,
    )
