from datetime import date
from functools import cached_property
from typing import Self, TypedDict
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.db.models import Q

from broadcasts.models.campaign import Campaign
from broadcasts.models.delivery import Delivery, Rank
from broadcasts.models.reasons import PauseReason
from broadcasts.models.version import AbTest, Control, Version
from subscribers.errors import Refusal
from subscribers.models import Bot, Route, StoredWork
from subscribers.phrases import gettext_lazy as _


class Holdout(TypedDict):
    """How a run draws its control group."""

    share: int  # in percent
    seed: str
    chats: int  # the groups and channels of its audience, which are in neither group


class Runs(models.QuerySet["Run"]):
    def broadcasts(self) -> Self:
        """Broadcasts with their corrections and recalls: all but the rolling runs."""
        return self.filter(mode="")

    def rolling(self) -> Self:
        return self.exclude(mode="")


class Run(StoredWork):
    """A run's lease covers planning. Sending is leased per bot, by a `Sender`."""

    class Kind(models.TextChoices):
        SEND = "send", _("Broadcast")
        CORRECT = "correct", _("Correction")
        RECALL = "recall", _("Recall")

    class Mode(models.TextChoices):
        """The mode of a rolling run, which takes one version's direct messages for one day."""

        ORDINARY = "ordinary"
        SERVICE = "service"
        PROMPT = "prompt"  # they follow at once on something that the person did

    class State(models.TextChoices):
        SENDING = "sending", _("Sending")
        PAUSED = "paused", _("Paused")
        CANCELLED = "cancelled", _("Cancelled")
        FINISHED = "finished", _("Finished")

    class WonBy(models.TextChoices):
        STAFF = "staff"
        RESULT = "result"
        DEFAULT = "default"  # nothing beat the campaign's own post

    # A rolling run is paused by its campaign or its automation, since tomorrow's must be too.
    MAY_SEND = Q(
        Q(mode="") | Q(campaign__direct_paused=False),
        # A removed step's are let through, to be skipped.
        Q(step=None) | Q(step__automation__active=True) | Q(step__removed=True),
        state="sending",
    )

    key = models.CharField(max_length=255, unique=True)
    request_hash = models.CharField(max_length=64)
    bot = models.ForeignKey(Bot, models.PROTECT, related_name="runs", verbose_name=_("bot"))
    campaign = models.ForeignKey(
        Campaign, models.PROTECT, related_name="runs", verbose_name=_("campaign")
    )
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    kind = models.CharField(_("kind"), max_length=8, choices=Kind, default=Kind.SEND)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    paid = models.BooleanField(default=False)
    urgent = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)
    local_time = models.CharField(max_length=19, blank=True)  # ISO, with no zone
    mode = models.CharField(max_length=8, choices=Mode, blank=True, default="", db_default="")
    takes_until = models.DateTimeField(null=True)  # None once a rolling run takes no more
    step = models.ForeignKey("Step", models.PROTECT, null=True, related_name="runs")
    data = models.JSONField(null=True)  # what every recipient's message reads as `data.items`

    state = models.CharField(_("state"), max_length=10, choices=State, default=State.SENDING)
    pause_reason = models.CharField(max_length=16, choices=PauseReason, blank=True)
    pause_detail = models.TextField(blank=True)
    started_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        verbose_name=_("started by"),
    )
    # Whether approval was given or bypassed when it started, or when it was last corrected.
    passed_approval = models.BooleanField(default=False, db_default=False)
    route = models.CharField(max_length=16, choices=Route)
    started_at = models.DateTimeField(_("started"))
    ended_at = models.DateTimeField(_("ended"), null=True)
    notice_due = models.BooleanField(default=False)

    planned = models.BooleanField(default=False)
    plan_pass = models.SmallIntegerField(default=Rank.GROUPS.value, db_default=Rank.GROUPS.value)
    plan_start = models.BigIntegerField(default=0, db_default=0)  # each pass begins after this id
    plan_cursor = models.BigIntegerField(default=0)  # how far this pass has come
    plan_end = models.BigIntegerField(default=0)  # so that later joiners do not prolong it

    test_ends_at = models.DateTimeField(null=True)  # set once an A/B test's share has been sent
    winner = models.SmallIntegerField(null=True)  # the arm that everyone else gets
    won_by = models.CharField(max_length=8, choices=WonBy, blank=True, default="", db_default="")
    arm_totals = models.JSONField(null=True)  # kept when its deliveries are cleaned up
    holdout: "models.JSONField[Holdout | None, Holdout | None]" = models.JSONField(null=True)
    edits = models.JSONField(null=True)  # of a correction; read them with `editing.of`

    accepted_variants = models.JSONField(default=list)
    failure_streak = models.PositiveIntegerField(default=0)
    # The refusal that Telecast does not know, and the deliveries that got it in succession.
    refusal = models.TextField(blank=True)
    refused_ids = models.JSONField(default=list)
    unknown_probes = models.PositiveIntegerField(default=0)
    send_lapses = models.PositiveIntegerField(default=0)
    reuploads = models.PositiveIntegerField(default=0)
    reopenings = models.PositiveIntegerField(default=0)
    repeats = models.PositiveSmallIntegerField(default=0, db_default=0)  # see `sending.repeats`

    recipients = models.BigIntegerField(default=0)  # as far as it is planned
    sent = models.BigIntegerField(default=0)
    paid_messages = models.BigIntegerField(default=0)
    unsubscribes = models.PositiveIntegerField(default=0)
    blocks = models.PositiveIntegerField(default=0)
    timeline = models.JSONField(default=list)  # read it with `timeline.points_of`
    totals = models.JSONField(default=list)  # once it has ended; read `progress.totals`
    cleaned = models.BooleanField(default=False)

    objects = Runs.as_manager()

    class Meta:
        verbose_name = _("run")
        verbose_name_plural = _("runs")
        default_permissions = ("view",)
        indexes = [
            models.Index(fields=["bot"], condition=Q(ended_at=None), name="open_runs"),
            models.Index(
                fields=["bot", "id"], condition=Q(kind="send", mode=""), name="broadcasts_in_order"
            ),
            models.Index(fields=["id"], condition=Q(notice_due=True), name="runs_to_announce"),
            models.Index(
                fields=["bot", "ended_at"], condition=Q(holdout__isnull=False), name="held_out_runs"
            ),
        ]
        permissions = [
            ("control_run", _("Can pause, resume, cancel and retry runs")),
            ("resend_unknown", _("Can resend unknown deliveries")),
            ("correct_run", _("Can correct sent messages")),
            ("recall_run", _("Can recall sent messages")),
        ]

    def __str__(self) -> str:
        name = self.campaign.name
        if self.is_rolling:
            return _("%(name)s: sent by a program on %(day)s") % {"name": name, "day": self.day}
        return name if self.kind == self.Kind.SEND else f"{self.get_kind_display()}: {name}"

    @property
    def day(self) -> date:
        """On which it started, in the bot's zone."""
        return self.started_at.astimezone(ZoneInfo(self.bot.time_zone)).date()

    @property
    def is_rolling(self) -> bool:
        return bool(self.mode)

    @property
    def test(self) -> AbTest | None:
        """A direct message is never part of a test, and gets the campaign's own post."""
        if self.is_rolling or self.kind != self.Kind.SEND:
            return None
        return self.version.rules.get("test")

    @property
    def control(self) -> Control | None:
        """Only a broadcast is compared with a control group. An automation has its own."""
        if self.is_rolling or self.kind != self.Kind.SEND:
            return None
        return self.version.rules.get("control")

    @cached_property
    def has_parts(self) -> bool:
        first = self.version.message
        return any("parts" in post for post in (first, *first.get("arms", ())))

    def arm_for(self, tested_arm: int | None) -> int:
        """Which post a delivery has, given its `arm`."""
        return (self.winner or 0) if tested_arm is None else tested_arm

    @property
    def delivery_labels(self) -> dict[str, str]:
        """Staff's word for each state, since a correction or a recall sends nothing."""
        done = {self.Kind.CORRECT.value: _("Corrected"), self.Kind.RECALL.value: _("Deleted")}
        labels = {state.value: str(state.label) for state in Delivery.State}
        if self.kind in done:
            labels[Delivery.State.SENT.value] = str(done[self.kind])
        return labels

    def recalls(self) -> "models.QuerySet[Run]":
        return self.children.filter(kind=self.Kind.RECALL).exclude(state=self.State.CANCELLED)

    @property
    def every_recall(self) -> list["Run"]:
        """Cancelled ones too, since they may have deleted some. A list can prefetch `children`."""
        return [child for child in self.children.all() if child.kind == self.Kind.RECALL]

    @property
    def recall(self) -> "Run | None":
        return next((run for run in self.every_recall if run.state != self.State.CANCELLED), None)

    @property
    def recalled(self) -> int:
        """How many of the sent messages have been deleted again."""
        return sum(recall.sent for recall in self.every_recall)

    def deleted(self) -> "models.QuerySet[Delivery]":
        """The deliveries of its recalls that deleted a message."""
        return Delivery.objects.filter(run__in=self.every_recall, state=Delivery.State.SENT)

    def require_deliveries(self) -> None:
        if self.cleaned:
            raise Refusal(_("The deliveries of run %d have been cleaned up.") % self.pk)


class RunTask(models.Model):
    """Links a run to the django-celery-results row of a task that sent for it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="tasks")
    task_id = models.CharField(max_length=255)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["run", "task_id"], name="linked_once")]
