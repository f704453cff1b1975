from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers.models.stamps import Stamp

# Telegram's update ids only grow, except that they restart after an idle week.
_IDS_COMPARABLE_WITHIN = timedelta(days=7)


class Route(models.TextChoices):
    """The way by which a change came in."""

    ADMIN = "admin", _("Admin")
    COMMAND = "command", _("Command line")
    BOT = "bot", _("In Telegram")
    LINK = "link", _("Unsubscribe link")
    IMPORT = "import", _("Import")
    DELIVERY = "delivery", _("Telegram's answer to a message")
    SCHEDULE = "schedule", _("Schedule")
    AUTOMATION = "automation", _("Automation")
    API = "api", _("HTTP API")
    HOOK = "hook", _("Incoming webhook")


class ConsentEvent(models.Model):
    """A choice of a subscriber, or news of their reachability. Per subject, the latest holds."""

    class Kind(models.TextChoices):
        SUBSCRIBED = "subscribed", _("Subscribed")
        UNSUBSCRIBED = "unsubscribed", _("Unsubscribed")
        REACHABLE = "reachable", _("Became reachable again")
        BLOCKED = "blocked", _("Blocked or removed the bot")
        UNREACHABLE = "unreachable", _("Became unreachable")
        LANGUAGE = "language", _("Chose a language")
        TIME_ZONE = "time_zone", _("Chose a time zone")
        TOPIC_ON = "topic_on", _("Followed a topic")
        TOPIC_OFF = "topic_off", _("Left a topic")
        UNDONE = "undone", _("An import's opt-out was undone")
        ASKED = "asked", _("Asked to join")
        ACCEPTED = "accepted", _("Was accepted")
        DECLINED = "declined", _("Was declined")
        BANNED = "banned", _("Was banned")
        UNBANNED = "unbanned", _("The ban was lifted")
        RETURNED = "returned", _("Came back by a sign-up link")
        CONNECTED = "connected", _("Opened a connect link")
        DISCONNECTED = "disconnected", _("Another chat took over the external id")
        REPLACED = "replaced", _("Lost their earlier external id")

    DETAIL_LENGTH = 100
    # These say nothing of what the person wants, so an opt-out that arrives late still counts.
    _NO_CHOICE = (Kind.UNDONE, Kind.ACCEPTED, Kind.UNBANNED)

    subscriber = models.ForeignKey("Subscriber", models.CASCADE, related_name="events")
    subject = models.CharField(max_length=32)
    kind = models.CharField(max_length=16, choices=Kind)
    detail = models.CharField(max_length=DETAIL_LENGTH, blank=True)
    route = models.CharField(max_length=16, choices=Route)
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    at = models.DateTimeField()
    update_id = models.BigIntegerField(null=True)
    relayed_id = models.BigIntegerField(null=True)  # in its place, if another program gave it
    # An event that changed nothing still outranks earlier ones that arrive after it.
    changed = models.BooleanField(default=True)
    # Whether the list that brought the person gave them as gone already, so that they never joined.
    on_arrival = models.BooleanField(default=False, db_default=False)
    # The import that made this opt-out, or repeated another import's, until that is undone.
    job = models.ForeignKey(
        "Import", models.SET_NULL, null=True, related_name="events", db_index=False
    )

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["job", "subscriber"],
                condition=models.Q(job__isnull=False),
                name="events_of_imports",
            ),
            models.Index(fields=["detail"], condition=models.Q(kind="returned"), name="returns"),
            models.Index(fields=["detail"], condition=models.Q(kind="replaced"), name="lost_ids"),
        ]

    def outranks(self, at: datetime, update_id: int | None) -> bool:
        """Whether it holds against a choice that arrives later, but may have been made before."""
        # Only Telegram's updates come late, and even then they are fresher than a file.
        if update_id is None or self.route == Route.IMPORT or self.kind in self._NO_CHOICE:
            return False
        if self.update_id is not None and abs(at - self.at) < _IDS_COMPARABLE_WITHIN:
            return update_id < self.update_id
        return at < self.at.replace(microsecond=0)  # Telegram gives whole seconds

    def outranks_relayed(self, at: datetime, relayed_id: int) -> bool:
        """A relayed id can be anything, so time decides. Within one second an opt-out holds,
        unless it was relayed too, with a lower id."""
        if self.route == Route.IMPORT or self.kind in self._NO_CHOICE:
            return False
        own_second, second = self.at.replace(microsecond=0), at.replace(microsecond=0)
        if second != own_second:
            return second < own_second
        is_opt_out = self.kind in (self.Kind.UNSUBSCRIBED, self.Kind.BLOCKED, self.Kind.TOPIC_OFF)
        return is_opt_out and (self.relayed_id is None or relayed_id < self.relayed_id)


class Erasure(models.Model):
    """All that is left of an erased subscriber: enough to keep an old file from adding them."""

    digest = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField()
    is_banned = models.BooleanField(default=False, db_default=False)

    class Meta:
        default_permissions = ()


class ErasureNotice(models.Model):
    """An erased chat's id, kept just long enough for programs with a copy of the list to ask."""

    KEPT_FOR = timedelta(days=14)

    bot = models.ForeignKey("Bot", models.CASCADE, related_name="+")
    chat_id = models.BigIntegerField()
    at = models.DateTimeField(db_default=Stamp())

    class Meta:
        default_permissions = ()
