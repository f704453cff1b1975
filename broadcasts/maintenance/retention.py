"""When people's data leaves each table and folder. A test fails for one that is not declared.

`cleanup` and `person_erasure` do the work, and docs/privacy.md tells it to operators.
"""

from collections.abc import Callable, Iterable
from enum import Flag, auto
from typing import NamedTuple


class Emptied(Flag):
    HOLDS_NOBODY = 0
    ON_ERASURE = auto()  # of the subscriber
    WHEN_DONE = auto()  # by the work that it waits for, or as that work moves on
    DELETED_WHEN_OLD = auto()  # by the nightly clean-up
    BLANKED_WHEN_OLD = auto()  # the same, but the row stays for totals or keys
    BY_STAFF = auto()  # with the account, campaign or other thing that it belongs to
    NEVER = auto()  # give the reason


class Folder(NamedTuple):
    """A folder in the storage."""

    name: str
    emptied: Emptied
    paths_in_use: Callable[[], Iterable[str]]


def tables(emptied: Emptied, **models_by_app: str) -> list[tuple[str, Emptied]]:
    labels = (f"{app}.{name}" for app, names in models_by_app.items() for name in names.split())
    return [(label, emptied) for label in labels]


# The core's tables. Each feature declares its own, and a test fails for one that nobody does.
TABLES = [
    # Subscribers, and whoever else writes to a bot.
    *tables(Emptied.ON_ERASURE, subscribers="Subscriber ConsentEvent Membership Tagging"),
    *tables(Emptied.ON_ERASURE, broadcasts="ControlDraw"),
    *tables(
        Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD,
        subscribers="Event RejectedRow BulkChange",
        broadcasts="ConnectLink Delivery Update FormKey",
    ),
    *tables(
        Emptied.ON_ERASURE | Emptied.BLANKED_WHEN_OLD,
        subscribers="Import",
        broadcasts="Run DirectMessage Click GoalCredit ControlGoal",
    ),
    *tables(Emptied.ON_ERASURE | Emptied.WHEN_DONE, broadcasts="Reply Pace"),
    *tables(Emptied.WHEN_DONE, broadcasts="Bounce"),
    *tables(Emptied.ON_ERASURE | Emptied.BY_STAFF, broadcasts="Campaign Version StaffChat"),
    *tables(Emptied.DELETED_WHEN_OLD, subscribers="ErasureNotice"),
    *tables(Emptied.HOLDS_NOBODY, subscribers="DailyTotal", broadcasts="CountingProgress RunTotal"),
    # A keyed hash, which keeps an old file from bringing the person back.
    *tables(Emptied.NEVER, subscribers="Erasure"),
    # Staff.
    *tables(
        Emptied.BY_STAFF,
        auth="User",
        admin="LogEntry",
        account="EmailAddress EmailConfirmation",
        mfa="Authenticator",
        socialaccount="SocialAccount SocialToken",
        broadcasts="Author Approval BotLimit PrintedPassword",
    ),
    *tables(
        Emptied.DELETED_WHEN_OLD,
        sessions="Session",
        axes="AccessAttempt AccessAttemptExpiration AccessFailureLog AccessLog",
        django_celery_results="TaskResult",
        broadcasts="LoginLink WrongCode",
    ),
    # The record of what staff did. It names a subscriber only by a number.
    *tables(Emptied.NEVER, broadcasts="AuditEntry"),
    *tables(
        Emptied.HOLDS_NOBODY,
        auth="Group Permission",
        contenttypes="ContentType",
        socialaccount="SocialApp",
        django_celery_beat="""
            ClockedSchedule CrontabSchedule IntervalSchedule PeriodicTask PeriodicTasks
            SolarSchedule
        """,
        django_celery_results="ChordCounter GroupResult",
        subscribers="Attribute AttributeChange Bot EventName Segment SignUpLink Tag",
        broadcasts="""
            ApiKey Attachment Button Heartbeat Issue KeyFingerprint Link Occurrence Part Poller
            Requeue RoleGrant RunTask Schedule Sender ServiceTally TaskLease Translation
            UploadedFile Worker ClockStep SpentKey
        """,
    ),
]
