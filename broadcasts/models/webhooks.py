from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from broadcasts.models.run import Run
from subscribers.models import Bot, Route, Subscriber


class Topic(models.TextChoices):
    """A group of events that a webhook can ask for."""

    RUNS = "runs", _("A run finishes, pauses or is cancelled")
    MESSAGES = "messages", _("A program's message is sent, or is not")
    INCOMING = "incoming", _("Someone writes to the bot, or edits what they wrote")
    CONSENT = "consent", _("Someone subscribes, leaves, blocks the bot or changes topics")
    ANSWERS = "answers", _("Someone answers by a button or in a poll")


class _OfBots(models.Manager["Webhook"]):
    def get_queryset(self) -> models.QuerySet["Webhook"]:
        return super().get_queryset().filter(bot__isnull=False)


class Webhook(models.Model):
    """An address of another program, which Telecast calls with a bot's news."""

    # The id of the one without a bot. It stands for TELECAST_WEBHOOK_URL, and staff never see it.
    OPERATORS = 0

    bot = models.ForeignKey(
        Bot, models.CASCADE, null=True, related_name="webhooks", verbose_name=_("bot")
    )
    url = models.CharField(_("address"), max_length=2000)
    topics = models.JSONField(_("events"), default=list)
    active = models.BooleanField(
        _("switched on"),
        default=True,
        help_text=_("What happens while it is switched off is never told."),
    )
    encrypted_secret = models.TextField(editable=False)
    failures = models.PositiveIntegerField(default=0, editable=False)  # attempts in a row
    held_until = models.DateTimeField(null=True, editable=False)  # by its receiver's Retry-After

    objects = _OfBots()
    with_operators = models.Manager()  # noqa: DJ012 (the first manager is the default)

    class Meta:
        verbose_name = _("outgoing webhook")
        verbose_name_plural = _("outgoing webhooks")

    def __str__(self) -> str:
        return urlsplit(self.url).netloc  # the rest of an address may be a secret

    @property
    def owner(self) -> Bot:
        """Each webhook that staff or a key can reach has a bot."""
        assert self.bot
        return self.bot


class Attempt(NamedTuple):
    """An attempt with neither a status nor a problem is under way, or its process died."""

    number: int
    at: datetime
    status: int | None
    problem: str


class WebhookCall(models.Model):
    """One piece of news for one webhook. It waits here, and then stays as the log."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        ACCEPTED = "accepted", _("Received")
        FAILED = "failed", _("Failed")

    # Without a constraint, so that deleting a webhook cannot fail the transaction of an opt-out.
    # The clean-up removes the calls that are left behind.
    webhook = models.ForeignKey(
        Webhook,
        models.DO_NOTHING,
        related_name="calls",
        db_constraint=False,
        db_index=False,
        verbose_name=_("webhook"),
    )
    key = models.UUIDField(default=uuid4)  # unlike an id, it is not used again after a restore
    topic = models.CharField(max_length=16, blank=True)
    event = models.CharField(_("event"), max_length=64)
    body = models.JSONField(default=dict)
    subscriber = models.ForeignKey(Subscriber, models.CASCADE, null=True, related_name="+")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+", db_index=False)
    is_bulk = models.BooleanField(default=False)  # such a call goes after all others
    state = models.CharField(_("state"), max_length=8, choices=State, default=State.WAITING)
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    retried_after = models.PositiveSmallIntegerField(default=0, db_default=0)  # attempts
    created_at = models.DateTimeField(_("time"))
    due_at = models.DateTimeField()
    tried_at = models.DateTimeField(null=True)
    status = models.PositiveSmallIntegerField(null=True)  # of the last response
    problem = models.CharField(max_length=16, blank=True)  # why there was no response
    earlier_attempts = models.JSONField(null=True)  # the last one is in the fields above

    class Meta:
        verbose_name = _("webhook call")
        verbose_name_plural = _("webhook log")
        default_permissions = ("view",)
        indexes = [
            models.Index(fields=["webhook", "state", "id"], name="calls_of_webhooks"),
            models.Index(
                fields=["webhook", "is_bulk", "due_at"],
                condition=Q(state="waiting"),
                name="waiting_calls",
            ),
        ]

    def __str__(self) -> str:
        return self.event

    @property
    def history(self) -> list[Attempt]:
        found = [
            Attempt(number, datetime.fromisoformat(at), status, problem)
            for number, at, status, problem in self.earlier_attempts or ()
        ]
        if self.attempts and self.tried_at:
            found.append(Attempt(self.attempts, self.tried_at, self.status, self.problem))
        return found

    @property
    def attempts_since_retry(self) -> int:
        return self.attempts - self.retried_after

    def begin_attempt(self, now: datetime) -> None:
        self.earlier_attempts = [
            [each.number, each.at.isoformat(), each.status, each.problem] for each in self.history
        ] or None
        self.attempts, self.tried_at, self.status, self.problem = self.attempts + 1, now, None, ""


class ConsentBatch(models.Model):
    """One change of many people. It becomes calls only as fast as its webhook takes them."""

    webhook = models.ForeignKey(Webhook, models.DO_NOTHING, related_name="+", db_constraint=False)
    event = models.CharField(max_length=64)
    route = models.CharField(max_length=16, choices=Route)
    at = models.DateTimeField()
    subscriber_ids = models.JSONField()
    left = models.PositiveIntegerField()  # how many, at the end of the list, have no call yet

    class Meta:
        default_permissions = ()
