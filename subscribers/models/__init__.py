from subscribers.models.bot import Bot
from subscribers.models.channel import IS_CHAT, Channel
from subscribers.models.consent import ConsentEvent, Erasure, ErasureNotice, Route
from subscribers.models.events import Event, EventName
from subscribers.models.grouping import Attribute, Segment, SignUpLink, Tag
from subscribers.models.jobs import AttributeChange, BulkChange, Import, Job, RejectedRow
from subscribers.models.subscriber import (
    HAS_JOINED,
    IS_BARRED,
    Admission,
    ChatType,
    Reachability,
    Status,
    Subscriber,
    Tagging,
)
from subscribers.models.totals import OTHER_SOURCE, DailyTotal, Leaving, Membership
from subscribers.models.work import StoredWork

__all__ = [
    "HAS_JOINED",
    "IS_BARRED",
    "IS_CHAT",
    "OTHER_SOURCE",
    "Admission",
    "Attribute",
    "AttributeChange",
    "Bot",
    "BulkChange",
    "Channel",
    "ChatType",
    "ConsentEvent",
    "DailyTotal",
    "Erasure",
    "ErasureNotice",
    "Event",
    "EventName",
    "Import",
    "Job",
    "Leaving",
    "Membership",
    "Reachability",
    "RejectedRow",
    "Route",
    "Segment",
    "SignUpLink",
    "Status",
    "StoredWork",
    "Subscriber",
    "Tag",
    "Tagging",
]
