from functools import cached_property
from typing import Any

from django.db import models, transaction
from django.db.models import Q, Value
from django.db.models.functions import Concat, Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from subscribers import zones
from subscribers.models.bot import Bot
from subscribers.models.consent import Route
from subscribers.models.grouping import Tag
from subscribers.models.stamps import Stamp


class ChatType(models.TextChoices):
    PRIVATE = "private", _("Person")
    GROUP = "group", _("Group")
    CHANNEL = "channel", _("Channel")


class Reachability(models.TextChoices):
    REACHABLE = "reachable", _("Reachable")
    BLOCKED = "blocked", _("Blocked")
    UNREACHABLE = "unreachable", _("Unreachable")


class Admission(models.TextChoices):
    """Why someone cannot subscribe by themselves. For most it is empty."""

    WAITING = "waiting", _("Waiting to join")
    BANNED = "banned", _("Banned")


class Status(models.TextChoices):
    ACTIVE = "active", _("Active")
    UNSUBSCRIBED = "unsubscribed", _("Unsubscribed")
    BLOCKED = "blocked", _("Blocked")
    UNREACHABLE = "unreachable", _("Unreachable")
    WAITING = "waiting", _("Waiting to join")
    BANNED = "banned", _("Banned")

    @classmethod
    def of(cls, subscribed: bool, reachability: str, admission: str = "") -> "Status":
        if admission:
            return cls(admission)
        if not subscribed:
            return cls.UNSUBSCRIBED
        return cls.ACTIVE if reachability == Reachability.REACHABLE else cls(reachability)

    @property
    def condition(self) -> Q:
        if self in Admission.values:
            return IS_BARRED & Q(admission=self.value)
        if self is Status.UNSUBSCRIBED:
            return Q(subscribed=False, admission="")
        reachability = Reachability.REACHABLE if self is Status.ACTIVE else self
        return Q(subscribed=True, reachability=reachability.value)


HAS_JOINED = ~Q(joined_by="")
# They wait or are banned. SQLite uses the index of those only if a query repeats this condition.
IS_BARRED = Q(admission__gt="")


class Subscribers(models.QuerySet["Subscriber"]):
    def update(self, **fields: object) -> int:
        with transaction.atomic(savepoint=False):
            return super().update(**{"changed_at": Stamp(), **fields})

    def mark_changed(self) -> None:
        self.update()


class Subscriber(models.Model):
    """One chat of one bot. Its status changes only through `consent` and `admission`."""

    TEXT_LENGTH = 255
    NOTE_LENGTH = 5000

    bot = models.ForeignKey(
        Bot, models.CASCADE, related_name="subscribers", db_index=False, verbose_name=_("bot")
    )
    chat_id = models.BigIntegerField(_("chat id"))
    # Null and not empty, so that every lookup implies the condition of its index.
    external_id = models.CharField(  # noqa: DJ001
        _("external id"), max_length=TEXT_LENGTH, null=True, blank=True
    )
    chat_type = models.CharField(
        _("chat type"), max_length=8, choices=ChatType, default=ChatType.PRIVATE
    )
    topic_id = models.PositiveIntegerField(_("forum topic"), null=True, blank=True)
    username = models.CharField(_("username"), max_length=TEXT_LENGTH, blank=True)
    first_name = models.CharField(_("first name"), max_length=TEXT_LENGTH, blank=True)
    last_name = models.CharField(_("last name"), max_length=TEXT_LENGTH, blank=True)
    # Whether the name is not Telegram's. While it is None, `keeps_name` goes by how they joined.
    has_given_name = models.BooleanField(null=True, editable=False)
    # Stored, because folding the case of a million names takes longer than searching them.
    searched_names = models.GeneratedField(
        expression=Lower(Concat("first_name", Value(" "), "last_name", Value(" "), "username")),
        output_field=models.TextField(),
        db_persist=True,
    )
    language = models.CharField(_("language"), max_length=TEXT_LENGTH, blank=True)
    time_zone = models.CharField(
        _("time zone"), max_length=64, blank=True, validators=[zones.validate]
    )
    source = models.CharField(_("source"), max_length=TEXT_LENGTH, blank=True)
    attributes = models.JSONField(_("attributes"), default=dict, blank=True)
    note = models.TextField(
        _("note"),
        max_length=NOTE_LENGTH,
        blank=True,
        default="",
        db_default="",
        help_text=_("Only staff see it."),
    )
    tags = models.ManyToManyField(
        Tag, through="Tagging", blank=True, related_name="subscribers", verbose_name=_("tags")
    )
    subscribed = models.BooleanField(default=True)
    admission = models.CharField(
        max_length=8, choices=Admission, blank=True, default="", db_default="", editable=False
    )
    reachability = models.CharField(
        max_length=12, choices=Reachability, default=Reachability.REACHABLE
    )
    joined_at = models.DateTimeField(_("joined"), default=timezone.now)
    # Empty for a chat that has only written to the bot. That is neither joining nor opting out.
    joined_by = models.CharField(max_length=16, choices=Route, default=Route.ADMIN, blank=True)
    # It has no index, which every import and every change would have to pay for.
    changed_at = models.DateTimeField(db_default=Stamp(), editable=False)
    # Written only by `activity.note`. The last is the latest of the other three.
    clicked_at = models.DateTimeField(_("last clicked"), null=True, editable=False)
    answered_at = models.DateTimeField(_("last answered"), null=True, editable=False)
    wrote_at = models.DateTimeField(_("last wrote"), null=True, editable=False)
    active_at = models.DateTimeField(_("last active"), null=True, editable=False)

    objects = Subscribers.as_manager()

    class Meta:
        verbose_name = _("subscriber")
        verbose_name_plural = _("subscribers")
        constraints = [
            models.UniqueConstraint(fields=["bot", "chat_id"], name="one_per_chat"),
            models.UniqueConstraint(
                fields=["bot", "external_id"],
                condition=Q(external_id__isnull=False),
                name="one_per_external_id",
            ),
            models.CheckConstraint(
                condition=Q(admission="") | Q(subscribed=False), name="barred_not_subscribed"
            ),
        ]
        indexes = [
            models.Index(fields=["bot", "id"], name="subscribers_in_order"),
            models.Index(fields=["source", "bot"], name="subscribers_by_source"),
            models.Index(fields=["bot", "admission"], condition=IS_BARRED, name="barred"),
            # So that a run's first message waits for no search through the whole list.
            models.Index(
                fields=["bot", "active_at"], condition=Q(active_at__isnull=False), name="listeners"
            ),
        ]
        permissions = [
            ("export_subscriber", _("Can export subscribers")),
            ("erase_subscriber", _("Can erase subscribers")),
            ("admit_subscriber", _("Can accept and decline requests to join")),
            ("ban_subscriber", _("Can ban subscribers, and lift bans")),
        ]

    def __str__(self) -> str:
        name = f"{self.first_name} {self.last_name}".strip()
        return name or (f"@{self.username}" if self.username else str(self.chat_id))

    @transaction.atomic(savepoint=False)
    def save(self, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("update_fields"):
            kwargs["update_fields"] = [*kwargs["update_fields"], "changed_at"]
        self.changed_at = Stamp()
        super().save(*args, **kwargs)
        del self.changed_at  # so that it is read when it is wanted

    @property
    def keeps_name(self) -> bool:
        """Whether staff, a list or an answer gave the name, so that Telegram's leaves it alone."""
        if not (self.first_name or self.last_name):
            return False
        if self.has_given_name is None:
            return self.joined_by in (Route.IMPORT, Route.API)
        return self.has_given_name

    @cached_property
    def tag_list(self) -> list[str]:
        """The names, as they are written."""
        return [tag.name for tag in self.tags.all()]

    @cached_property
    def tag_names(self) -> frozenset[str]:
        """In lower case, for a message's conditions."""
        return frozenset(tag.name.lower() for tag in self.tags.all()) if self.pk else frozenset()

    @property
    def status(self) -> Status:
        return Status.of(self.subscribed, self.reachability, self.admission)

    @property
    def status_label(self) -> str:
        return str(self.status.label if self.joined_by or self.admission else _("Has not joined"))


class Tagging(models.Model):
    subscriber = models.ForeignKey(Subscriber, models.CASCADE, db_index=False)
    tag = models.ForeignKey(Tag, models.CASCADE)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["subscriber", "tag"], name="tagged_once")]
