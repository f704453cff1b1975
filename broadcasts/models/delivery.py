from datetime import datetime
from enum import IntEnum
from functools import cached_property

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Abs
from django.utils.translation import gettext_lazy as _

from broadcasts.models.direct import DirectMessage
from broadcasts.models.indexes import PagingIndex
from broadcasts.models.reasons import Reason
from broadcasts.models.version import Version
from subscribers import phrases
from subscribers.models import Subscriber

# The condition of an index, which a query must repeat to use it.
IS_DIRECT = Q(direct__gt=0)
IS_MID_POST = Q(part__gt=0, state="pending")
IS_RANKED = Q(rank__isnull=False, state="pending")
# A run's id, in a form that only the index of ranks can find. See `PagingIndex` for the reason.
RUN_OF_RANKED = Abs("run", output_field=models.BigIntegerField())
IS_UNREPORTED = Q(reported_state__gt="") & ~Q(reported_state=F("state"))


class Rank(IntEnum):
    """The order within a run. Each is also a pass of planning."""

    GROUPS = 1
    FIRST = 2  # those whom staff put first
    ACTIVE = 3
    REST = 4


class Delivery(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        SENDING = "sending", _("Sending")
        SENT = "sent", _("Sent")
        FAILED = "failed", _("Failed")
        SKIPPED = "skipped", _("Skipped")
        UNKNOWN = "unknown", _("Unknown")

        @property
        def page_label(self) -> str:
            """Commands, exports and the API use `label`."""
            return str(_("Waiting") if self == self.PENDING else self.label)

    OPEN = (State.PENDING, State.SENDING)
    # A message that ends for one of these belongs to someone who left an automation at its step.
    LEAVING = (
        *(Reason.LEFT_SERIES, Reason.UNSUBSCRIBED, Reason.BANNED, Reason.ERASED),
        *(Reason.UNREACHABLE, Reason.BLOCKED, Reason.KICKED, Reason.DEACTIVATED),
        *(Reason.CHAT_NOT_FOUND, Reason.NEVER_STARTED),
    )
    HAS_ARRIVED = Q(state="sent") | Q(part__gt=0)  # the post, or at least its beginning
    BLANK = {"subscriber": None, "chat_id": None, "detail": "", "message_ids": None, "text": ""}
    RECALLED_LABEL = _("Sent, then recalled")

    # Checking this key would lock the run's busy row once for each delivery that is planned.
    run = models.ForeignKey(
        "Run", models.CASCADE, related_name="deliveries", db_index=False, db_constraint=False
    )
    subscriber = models.ForeignKey(
        Subscriber,
        models.SET_NULL,
        null=True,
        related_name="deliveries",
        db_index=False,
        verbose_name=_("recipient"),
    )
    chat_id = models.BigIntegerField(_("chat id"), null=True)
    version = models.ForeignKey(
        Version, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    variant = models.CharField(max_length=20, blank=True, db_default="")
    state = models.CharField(_("state"), max_length=8, choices=State, db_default="pending")
    reason = models.CharField(_("reason"), max_length=16, choices=Reason, db_default="")
    # Why it had ended before it was put back. That holds again if the new try is called off.
    earlier_reason = models.CharField(max_length=16, db_default="")
    detail = phrases.PhraseField(_("Telegram's answer"), db_default="")
    attempts = models.PositiveIntegerField(_("attempts"), db_default=0)
    due_at = models.DateTimeField()
    at = models.DateTimeField(_("time"), null=True)
    claim = models.UUIDField(null=True)
    message_ids = models.JSONField(null=True)
    followed_by = models.CharField(max_length=12, db_default="")  # unsubscribed or blocked
    throttles = models.PositiveSmallIntegerField(null=True)  # the 429s that its chat has earned
    # 0 in a broadcast. With NULL there, a subscriber could be in one run twice.
    direct = models.ForeignKey(
        DirectMessage,
        models.DO_NOTHING,
        default=0,
        db_default=0,
        related_name="deliveries",
        db_index=False,
        db_constraint=False,
    )
    text = models.TextField(db_default="")  # as it was sent, and only of a direct message
    # The state that was last passed on to whoever waits for the outcome. Empty if nobody does.
    reported_state = models.CharField(max_length=8, db_default="", db_column="told")
    arm = models.SmallIntegerField(null=True)  # None outside an A/B test's share
    # The part that is next, or at which it ended, from 0. In a correction it counts the edits.
    part = models.SmallIntegerField(default=0, db_default=0)
    rank = models.SmallIntegerField(null=True)  # a `Rank`, or None among the rest

    class Meta:
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")
        default_permissions = ("view",)
        constraints = [
            models.UniqueConstraint(
                fields=["subscriber", "run", "direct"], name="each_delivered_once"
            )
        ]
        indexes = [
            models.Index(fields=["run", "state", "due_at", "id"], name="deliveries_by_state"),
            PagingIndex(fields=["run", "id"], name="deliveries_in_order"),
            models.Index(fields=["direct"], condition=IS_DIRECT, name="deliveries_by_message"),
            models.Index(
                fields=["subscriber", "direct"],
                condition=IS_DIRECT & Q(state="pending"),
                name="messages_in_line",
            ),
            models.Index(fields=["id"], condition=IS_UNREPORTED, name="untold_outcomes"),
            models.Index(
                fields=["run", "state", "due_at", "id"], condition=IS_MID_POST, name="open_posts"
            ),
            models.Index(
                F("rank"), RUN_OF_RANKED, F("due_at"), F("id"), condition=IS_RANKED, name="by_rank"
            ),
        ]

    def __str__(self) -> str:
        if self.reason == Reason.NOT_CONNECTED:
            return self.direct.external_id or str(_("Erased subscriber"))
        return str(self.subscriber or self.chat_id or _("Erased subscriber"))

    @property
    def has_arrived(self) -> bool:
        """Whether the message has arrived, as `HAS_ARRIVED`."""
        return self.state == self.State.SENT or self.part > 0

    @cached_property
    def recalled_at(self) -> datetime | None:
        # An erased person's rows can no longer be matched with each other.
        if not self.has_arrived or not self.subscriber_id or not self.run.every_recall:
            return None
        theirs = self.run.deleted().filter(subscriber=self.subscriber_id, direct=self.direct_id)
        return theirs.values_list("at", flat=True).first()

    @property
    def latest_text(self) -> str:
        """What a direct message says in the chat, after any corrections."""
        if not self.text or not self.run.children.all():
            return self.text
        edits = Delivery.objects.filter(IS_DIRECT, direct=self.direct_id).exclude(text="")
        return edits.latest("at", "pk").text

    @cached_property
    def latest_version_id(self) -> int:
        """The version that is in the chat, after any corrections."""
        own = self.version_id or self.run.version_id
        corrections = [run for run in self.run.children.all() if run.kind == run.Kind.CORRECT]
        if not corrections:
            return own
        theirs = Delivery.objects.filter(subscriber=self.subscriber_id, direct=self.direct_id)
        edited = theirs.filter(run__in=corrections, state=self.State.SENT)
        return max([own, *edited.values_list("run__version", flat=True)])

    @property
    def stopped_at(self) -> int | None:
        """The number of the message at which a post of several ended early, from 1."""
        has_stopped = self.state in (self.State.FAILED, self.State.UNKNOWN)
        if self.run.parent_id or not (
            has_stopped or (self.state == self.State.SKIPPED and self.part)
        ):
            return None
        return self.part + 1 if self.part or self.run.has_parts else None

    @property
    def shown_state(self) -> str:
        return "recalled" if self.recalled_at else self.state

    @property
    def state_label(self) -> str:
        """For pages."""
        return self.State.PENDING.page_label if self.state == "pending" else self.state_name

    @property
    def state_name(self) -> str:
        if self.recalled_at:
            return str(self.RECALLED_LABEL)
        return self.run.delivery_labels[self.state]
