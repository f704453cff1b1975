from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers import clock, keys, money, phrases, zones


def default_time_zone() -> str:
    return settings.TIME_ZONE


class Bot(models.Model):
    class Updates(models.TextChoices):
        OFF = "off", _("Send only")
        POLL = "poll", _("Long polling")
        WEBHOOK = "webhook", _("Webhook")
        RELAY = "relay", _("Relayed")

    class Joining(models.TextChoices):
        OPEN = "open", _("Open")
        APPROVAL = "approval", _("By approval")
        INVITATION = "invitation", _("By invitation")

    # The modes in which Telegram gives the updates to Telecast, and so to no other program.
    OWNING = (Updates.POLL, Updates.WEBHOOK)

    telegram_id = models.BigIntegerField(_("Telegram id"), unique=True, editable=False)
    username = models.CharField(_("username"), max_length=64, editable=False)
    name = models.CharField(_("name"), max_length=128, editable=False)
    encrypted_token = models.TextField(editable=False)
    token_revoked = models.BooleanField(default=False, editable=False)
    rate = models.PositiveIntegerField(
        _("messages per second"),
        default=30,
        validators=[MinValueValidator(1)],
        help_text=_("Telegram allows about 30, or 1,000 with paid broadcasts."),
    )
    paid = models.BooleanField(
        _("paid broadcasts"),
        default=False,
        help_text=_("Enable them in BotFather first. Only runs started as paid cost Stars."),
    )

    updates = models.CharField(_("updates"), max_length=8, choices=Updates, default=Updates.OFF)
    lost_updates_at = models.DateTimeField(null=True, editable=False)
    webhook_problem = phrases.PhraseField(blank=True, editable=False)
    # The kinds of update that the bot got before Telecast took them, until they are given back.
    earlier_update_kinds = models.JSONField(null=True, editable=False)
    menu = models.TextField(blank=True, editable=False)  # the commands that Telegram shows for it
    joining = models.CharField(
        _("joining"), max_length=10, choices=Joining, default=Joining.OPEN, db_default="open"
    )
    closed_at = models.DateTimeField(null=True, editable=False)  # when it last ceased to be open
    welcome_text = models.TextField(
        _("welcome text"),
        blank=True,
        help_text=_("The answer to /start. Leave it empty for a standard one."),
    )

    time_zone = models.CharField(
        _("time zone"),
        max_length=64,
        default=default_time_zone,
        validators=[zones.validate],
        help_text=_("Used for subscribers whose own zone is unknown."),
    )
    currency = models.CharField(
        _("currency"),
        max_length=3,
        blank=True,
        default="",
        db_default="",
        validators=[money.validate_currency],
        help_text=_(
            "The code, such as EUR, in which your shop reports the values of goals. "
            "Changing it converts nothing."
        ),
    )
    quiet_from = models.TimeField(
        _("quiet from"),
        null=True,
        blank=True,
        help_text=_("During quiet hours, in each recipient's zone, messages wait."),
    )
    quiet_until = models.TimeField(_("quiet until"), null=True, blank=True)
    cap_per_day = models.PositiveSmallIntegerField(
        _("most messages in 24 hours"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=_("Whoever has had this many is skipped."),
    )
    cap_per_week = models.PositiveSmallIntegerField(
        _("most messages in 7 days"), null=True, blank=True, validators=[MinValueValidator(1)]
    )
    service_per_day = models.PositiveIntegerField(
        _("most service messages a day to unsubscribed people"),
        default=1000,
        db_default=1000,
        help_text=_("For all of them together. Further ones are skipped until midnight UTC."),
    )
    has_inbox = models.BooleanField(
        _("keep what people write"),
        default=True,
        db_default=True,
        help_text=_("It shows in the inbox. This needs the bot's updates."),
    )
    inbox_days = models.PositiveSmallIntegerField(
        _("days to keep it"),
        default=180,
        db_default=180,
        validators=[MinValueValidator(1), MaxValueValidator(3650)],
        help_text=_("Older messages, replies and their files are deleted each night."),
    )
    acknowledgement = models.TextField(
        _("automatic acknowledgement"),
        max_length=1000,
        blank=True,
        default="",
        db_default="",
        help_text=_("Plain text, such as when to expect an answer. Leave it empty for none."),
    )
    acknowledge_hours = models.PositiveSmallIntegerField(
        _("at most once in so many hours"),
        default=12,
        db_default=12,
        validators=[MinValueValidator(1)],
    )
    inbox_notices = models.BooleanField(
        _("tell staff in Telegram"),
        default=False,
        db_default=False,
        help_text=_("In their linked chats, at most once in five minutes."),
    )
    noticed_at = models.DateTimeField(null=True, editable=False)  # of the last such notice
    requires_approval = models.BooleanField(
        _("require approval"),
        default=False,
        help_text=_("Nothing is sent until a second person has approved it."),
    )
    created_at = models.DateTimeField(_("added"), auto_now_add=True)

    class Meta:
        verbose_name = _("bot")
        verbose_name_plural = _("bots")
        ordering = ["username"]

    def __str__(self) -> str:
        return f"@{self.username}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.closed_at = (self.closed_at or clock.now()) if self.is_closed else None
        if "joining" in (kwargs.get("update_fields") or ()):
            kwargs["update_fields"] = [*kwargs["update_fields"], "closed_at"]
        super().save(*args, **kwargs)

    @property
    def is_closed(self) -> bool:
        return self.joining != self.Joining.OPEN

    @property
    def token(self) -> str:
        return keys.decrypt(self.encrypted_token)

    @property
    def receives_updates(self) -> bool:
        return self.updates != self.Updates.OFF

    @property
    def owns_updates(self) -> bool:
        return self.updates in self.OWNING

    @property
    def webhook_secret(self) -> str:
        return keys.keyed_hash(f"webhook:{self.telegram_id}")

    def start_link(self, code: str) -> str:
        return f"https://t.me/{self.username}?start={code}"
