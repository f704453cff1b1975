"""When people's data leaves each table and folder. A test fails for one that is not listed here.

`cleanup` and `erasing` do the work, and docs/privacy.md tells it to operators.
"""

from enum import Flag, auto


class Emptied(Flag):
    HOLDS_NOBODY = 0
    ON_ERASURE = auto()  # of the subscriber
    WHEN_DONE = auto()  # by the work that it waits for, or as that work moves on
    DELETED_WHEN_OLD = auto()  # by the nightly clean-up
    BLANKED_WHEN_OLD = auto()  # the same, but the row stays for totals or keys
    BY_STAFF = auto()  # with the account, campaign or other thing that it belongs to
    NEVER = auto()  # give the reason


def _tables(emptied: Emptied, **models_by_app: str) -> dict[str, Emptied]:
    labels = (f"{app}.{name}" for app, names in models_by_app.items() for name in names.split())
    return dict.fromkeys(labels, emptied)


TABLES = {
    # Subscribers, and whoever else writes to a bot.
    **_tables(
        Emptied.ON_ERASURE,
        subscribers="Subscriber ConsentEvent Tagging",
        broadcasts="Answer",  # segments read it, as they do a tag
    ),
    **_tables(
        Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD,
        subscribers="Event RejectedRow BulkChange",
        broadcasts="Delivery Conversation Incoming StaffReply Update WebhookCall FormKey",
    ),
    **_tables(
        Emptied.ON_ERASURE | Emptied.BLANKED_WHEN_OLD,
        subscribers="Import",
        broadcasts="Run DirectMessage Click GoalCredit Hook",
    ),
    **_tables(Emptied.ON_ERASURE | Emptied.WHEN_DONE, broadcasts="Enrolment Reply EarlyVote Pace"),
    **_tables(Emptied.ON_ERASURE | Emptied.BY_STAFF, broadcasts="Campaign Version StaffChat"),
    **_tables(Emptied.DELETED_WHEN_OLD, subscribers="ErasureNotice", broadcasts="ConsentBatch"),
    **_tables(Emptied.BLANKED_WHEN_OLD, broadcasts="Feed FeedItem"),
    # A keyed hash, which keeps an old file from bringing the person back.
    **_tables(Emptied.NEVER, subscribers="Erasure"),
    # Staff.
    **_tables(
        Emptied.BY_STAFF,
        auth="User",
        admin="LogEntry",
        account="EmailAddress EmailConfirmation",
        mfa="Authenticator",
        socialaccount="SocialAccount SocialToken",
        broadcasts="Author Approval BotLimit PrintedPassword",
    ),
    **_tables(
        Emptied.DELETED_WHEN_OLD,
        sessions="Session",
        axes="AccessAttempt AccessAttemptExpiration AccessFailureLog AccessLog",
        django_celery_results="TaskResult",
        broadcasts="LoginLink WrongCode",
    ),
    # The record of what staff did. It names a subscriber only by a number.
    **_tables(Emptied.NEVER, broadcasts="AuditEntry"),
    **_tables(
        Emptied.HOLDS_NOBODY,
        auth="Group Permission",
        contenttypes="ContentType",
        socialaccount="SocialApp",
        django_celery_beat="""
            ClockedSchedule CrontabSchedule IntervalSchedule PeriodicTask PeriodicTasks
            SolarSchedule
        """,
        django_celery_results="ChordCounter GroupResult",
        subscribers="Attribute Bot EventName Segment SignUpLink Tag",
        broadcasts="""
            ApiKey Attachment Automation Button FeedMark Heartbeat KeyFingerprint Link
            Occurrence Part Poller Requeue RoleGrant RunEvent RunTask Schedule Sender SentPoll
            ServiceTally Step Translation UploadedFile Webhook Worker
        """,
    ),
}

# In the storage. `uploads` must know which rows refer to the files of each.
FOLDERS = {
    "imports": Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD,
    "inbox": Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD,
    "media": Emptied.BY_STAFF,
}
