from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from broadcasts.models.campaign import Campaign
from broadcasts.models.run import Run
from broadcasts.models.version import Version
from subscribers import phrases
from subscribers.models import Bot, Route

User = settings.AUTH_USER_MODEL


class BotLimit(models.Model):
    """Keeps a staff member to some bots. Whoever has no such row works with all of them."""

    user = models.OneToOneField(User, models.CASCADE, related_name="bot_limit")
    bots = models.ManyToManyField(Bot, related_name="+")

    class Meta:
        default_permissions = ()


class RoleGrant(models.Model):
    """A right that Telecast has given a role once. If staff take it away, it stays away."""

    group = models.ForeignKey("auth.Group", models.CASCADE, related_name="+")
    codename = models.CharField(max_length=100)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["group", "codename"], name="granted_once")]


class StaffChat(models.Model):
    """A staff member's own chat with one bot, for tests, notices and /broadcast."""

    CODE_PREFIX = "telecast-staff-"

    user = models.ForeignKey(User, models.CASCADE, related_name="chats")
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="staff_chats")
    chat_id = models.BigIntegerField(null=True)
    code = models.CharField(max_length=64, blank=True)
    code_expires_at = models.DateTimeField(null=True)
    code_sent_to = models.BigIntegerField(null=True)
    wrong_codes = models.PositiveSmallIntegerField(default=0)
    # The last Sunday that needs no more weekly summary. None for someone who wants none.
    summarised_until = models.DateField(null=True)
    # That of their admin, when they last logged in, switched it or linked the chat.
    language = models.CharField(max_length=20, blank=True, db_default="")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "bot"], name="one_chat_per_bot")]

    def __str__(self) -> str:
        return f"{self.user}: {self.bot}"


class Approval(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        VOID = "void", _("Void")
        BYPASSED = "bypassed", _("Sent without approval")

    version = models.ForeignKey(Version, models.CASCADE, related_name="approvals")
    # Set for a correction, whose version then holds this run's audience and rules.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="approvals")
    # False for a correction that was written on its own page, and for a run that is to go on.
    # No edit of the draft outdates those.
    follows_draft = models.BooleanField(default=True, db_default=True)
    state = models.CharField(_("state"), max_length=8, choices=State, default=State.WAITING)
    requested_by = models.ForeignKey(
        User, models.SET_NULL, null=True, related_name="+", verbose_name=_("requested by")
    )
    # Whoever had written any of it when it was requested, and so cannot decide on it.
    writers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")
    requested_at = models.DateTimeField(_("requested"), auto_now_add=True)
    decided_by = models.ForeignKey(
        User, models.SET_NULL, null=True, related_name="+", verbose_name=_("decided by")
    )
    decided_at = models.DateTimeField(null=True)
    # The names outlive the accounts.
    requested_by_name = models.TextField(_("requested by"), blank=True)
    decided_by_name = models.TextField(_("decided by"), blank=True)
    comment = models.TextField(_("comment"), blank=True)

    class Meta:
        verbose_name = _("approval")
        verbose_name_plural = _("approvals")
        default_permissions = ("view",)

    def __str__(self) -> str:
        name = self.version.campaign.name
        return f"{Run.Kind.CORRECT.label}: {name}" if self.run_id else name


class Author(models.Model):
    """Someone who wrote or changed a part of a campaign, and so cannot approve it."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="authors")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    part = models.CharField(max_length=40)  # as `team.descriptions` names it
    words = models.TextField(default="", db_default="")  # of a text: each line that they saved
    is_approved = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["campaign", "user", "part"], name="author_once")
        ]


class AuditEntry(models.Model):
    class Action(models.TextChoices):
        SEND = "send", _("Sent")
        PAUSE = "pause", _("Paused")
        RESUME = "resume", _("Resumed")
        CANCEL = "cancel", _("Cancelled")
        RETRY = "retry", _("Retried failed deliveries")
        RESEND = "resend", _("Resent unknown deliveries")
        CORRECT = "correct", _("Corrected")
        RECALL = "recall", _("Recalled")
        WINNER = "winner", _("Picked the winner of a test")
        PUBLISH = "publish", _("Changes used")
        REQUEST = "request", _("Requested approval")
        APPROVE = "approve", _("Approved")
        REJECT = "reject", _("Rejected")
        BYPASS = "bypass", _("Bypassed approval")
        VOID = "void", _("Voided an approval")
        ADD = "add", _("Created")
        EDIT = "edit", _("Edited")
        DELETE = "delete", _("Deleted")
        IMPORT = "import", _("Imported")
        EXPORT = "export", _("Exported")
        BULK_CHANGE = "bulk_change", _("Changed subscribers")
        ERASE = "erase", _("Erased a subscriber")
        ACCEPT = "accept", _("Accepted a request to join")
        DECLINE = "decline", _("Declined a request to join")
        BAN = "ban", _("Banned a subscriber")
        UNBAN = "unban", _("Lifted a ban")
        REVOKE_LINK = "revoke_link", _("Revoked a sign-up link")
        SCHEDULE = "schedule", _("Changed a schedule")
        AUTOMATE = "automate", _("Changed an automation")
        CONVERSE = "converse", _("Worked on a conversation")
        TOKEN = "token", _("Set a token")
        BOT = "bot", _("Changed a bot")
        ROLE = "role", _("Changed roles or access")
        PASSWORD = "password", _("Changed a password")
        RESTORE = "restore", _("Restored a backup")

    at = models.DateTimeField(_("time"), auto_now_add=True)
    who = models.CharField(_("who"), max_length=150, blank=True)  # outlives the account
    route = models.CharField(_("route"), max_length=16, choices=Route)
    action = models.CharField(_("action"), max_length=16, choices=Action)
    bot = models.ForeignKey(
        Bot, models.SET_NULL, null=True, related_name="+", verbose_name=_("bot")
    )
    subject = phrases.PhraseField(_("subject"))
    detail = phrases.PhraseField(_("detail"), blank=True)

    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit log")
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"{self.get_action_display()}: {self.subject}"
