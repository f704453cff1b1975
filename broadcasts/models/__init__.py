from broadcasts.models.answers import Answer, EarlyVote, SentPoll
from broadcasts.models.automation import Automation, Enrolment, Step
from broadcasts.models.bounces import Bounce
from broadcasts.models.campaign import Campaign
from broadcasts.models.channels import ChannelCheck, MemberCount, RunReach
from broadcasts.models.clicks import Click, Link
from broadcasts.models.connect_links import ConnectLink
from broadcasts.models.control import ControlDraw, ControlGoal
from broadcasts.models.conversation import Conversation, Incoming, StaffReply
from broadcasts.models.delivery import Delivery
from broadcasts.models.direct import DirectMessage, ServiceTally
from broadcasts.models.feeds import Feed, FeedItem, FeedMark
from broadcasts.models.fingerprint import KeyFingerprint
from broadcasts.models.forms import FormKey
from broadcasts.models.goals import GoalCredit
from broadcasts.models.hooks import Hook
from broadcasts.models.issue import Issue
from broadcasts.models.keys import ApiKey
from broadcasts.models.lists import ListRow, RecipientList
from broadcasts.models.logins import LoginLink, PrintedPassword, WrongCode
from broadcasts.models.operations import ClockStep, Heartbeat, TaskLease, Worker
from broadcasts.models.pace import Pace, Sender
from broadcasts.models.part import Attachment, Button, Part, Translation
from broadcasts.models.reasons import PauseReason, Reason
from broadcasts.models.requeue import Requeue
from broadcasts.models.run import Holdout, Run, RunTask
from broadcasts.models.schedule import Occurrence, Schedule
from broadcasts.models.spent_keys import SpentKey
from broadcasts.models.team import Approval, AuditEntry, Author, BotLimit, RoleGrant, StaffChat
from broadcasts.models.totals import CountingProgress, RunTotal
from broadcasts.models.updates import Poller, Reply, Update
from broadcasts.models.version import AbTest, Control, Rules, UploadedFile, Version
from broadcasts.models.webhooks import ConsentBatch, Topic, Webhook, WebhookCall

__all__ = [
    "AbTest",
    "Answer",
    "ApiKey",
    "Approval",
    "Attachment",
    "AuditEntry",
    "Author",
    "Automation",
    "BotLimit",
    "Bounce",
    "Button",
    "Campaign",
    "ChannelCheck",
    "Click",
    "ClockStep",
    "ConsentBatch",
    "Control",
    "ControlDraw",
    "ControlGoal",
    "ConnectLink",
    "Conversation",
    "CountingProgress",
    "Delivery",
    "DirectMessage",
    "EarlyVote",
    "Enrolment",
    "Feed",
    "FeedItem",
    "FeedMark",
    "FormKey",
    "GoalCredit",
    "Heartbeat",
    "Holdout",
    "Hook",
    "Incoming",
    "Issue",
    "KeyFingerprint",
    "Link",
    "ListRow",
    "LoginLink",
    "MemberCount",
    "Occurrence",
    "Pace",
    "Part",
    "PauseReason",
    "Poller",
    "PrintedPassword",
    "Reason",
    "RecipientList",
    "Reply",
    "Requeue",
    "RoleGrant",
    "Rules",
    "Run",
    "RunReach",
    "RunTask",
    "RunTotal",
    "Schedule",
    "Sender",
    "SentPoll",
    "ServiceTally",
    "SpentKey",
    "StaffChat",
    "StaffReply",
    "Step",
    "TaskLease",
    "Topic",
    "Translation",
    "Update",
    "UploadedFile",
    "Version",
    "Webhook",
    "WebhookCall",
    "Worker",
    "WrongCode",
]
