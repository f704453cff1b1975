from functools import partial
from uuid import uuid4

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.db.models import Q
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from broadcasts.models.direct import DirectMessage
from broadcasts.models.run import Run
from subscribers.models import Bot, Subscriber


def new_file_path() -> str:
    """Nothing of it comes from the sender, and no two rows share a file."""
    return f"inbox/{uuid4().hex}"


class Conversation(models.Model):
    """One person's place in the inbox. Their subscriber's lock guards a change of its messages."""

    bot = models.ForeignKey(
        Bot, models.CASCADE, related_name="conversations", db_index=False, verbose_name=_("bot")
    )
    subscriber = models.OneToOneField(Subscriber, models.CASCADE, related_name="conversation")
    is_open = models.BooleanField(default=False)
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    written_at = models.DateTimeField()  # when the person last wrote
    replied_at = models.DateTimeField(null=True, db_column="answered_at")  # by staff
    acknowledged_at = models.DateTimeField(null=True)
    notice_due = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")
        default_permissions = ("view", "change")
        indexes = [
            models.Index(fields=["written_at", "id"], name="conversations_in_order"),
            models.Index(fields=["bot", "written_at", "id"], name="conversations_of_bots"),
            models.Index(
                fields=["written_at", "id"], condition=Q(is_open=True), name="open_conversations"
            ),
            models.Index(
                fields=["bot"], condition=Q(notice_due=True), name="conversations_to_announce"
            ),
        ]

    def __str__(self) -> str:
        return str(self.subscriber)


class Incoming(models.Model):
    """One message that a person wrote in a private chat."""

    class Kind(models.TextChoices):
        TEXT = "text", _("Text")
        PHOTO = "photo", _("Photo")
        VOICE = "voice", _("Voice message")
        ANIMATION = "animation", _("Animation")  # before the document, which comes with it
        VIDEO = "video", _("Video")
        VIDEO_NOTE = "video_note", _("Video message")
        AUDIO = "audio", _("Audio")
        DOCUMENT = "document", _("Document")
        STICKER = "sticker", _("Sticker")
        LOCATION = "location", _("Location")
        CONTACT = "contact", _("Contact")
        POLL = "poll", _("Poll")
        OTHER = "other", _("Something else")

    class FileState(models.TextChoices):
        WAITING = "waiting", _("The file is waiting to be fetched.")
        FETCHING = "fetching", _("The file is being fetched.")
        STORED = "stored", _("The file is here.")
        TOO_LARGE = "too_large", _("The file is missing: a bot can fetch at most 20 MB.")
        TOO_MANY = "too_many", _("The file is missing: this chat has sent too much in a day.")
        FAILED = "failed", _("The file is missing: Telegram did not hand it over.")
        UNSHARED = (
            "unshared",
            _(
                "The file is missing: it is on the disk of your Bot API server. "
                "Let Telecast read that server's folder, and name it in TELEGRAM_API_DIR."
            ),
        )

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="incoming", db_index=False
    )
    message_id = models.BigIntegerField(null=True)  # Telegram's
    at = models.DateTimeField()
    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField(blank=True)
    # Stored, because folding the case of a million texts takes longer than searching them.
    searched = models.TextField(blank=True)
    first_text = models.TextField(blank=True)  # if it was edited
    edited_at = models.DateTimeField(null=True)
    edit_id = models.BigIntegerField(default=0)  # the update's, which orders edits of one second
    quoted = models.TextField(blank=True)  # the start of the message that it replies to
    # The run that drew it. Checking this key would lock that run's busy row.
    run = models.ForeignKey(
        Run, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    is_acknowledged = models.BooleanField(default=False)
    dropped_after = models.PositiveIntegerField(default=0)  # messages of a flood

    file_state = models.CharField(max_length=10, choices=FileState, blank=True)
    file_id = models.TextField(blank=True)
    file_unique_id = models.TextField(blank=True)
    file_name = models.CharField(max_length=255, blank=True)
    file_size = models.PositiveIntegerField(default=0)
    file_path = models.CharField(max_length=64, blank=True)  # in the storage
    fetch_at = models.DateTimeField(null=True)  # of the next attempt
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["conversation", "message_id"], name="kept_once")
        ]
        indexes = [
            models.Index(fields=["conversation", "at", "id"], name="incoming_in_order"),
            models.Index(fields=["bot", "id"], name="incoming_of_bots"),
            models.Index(
                fields=["run", "conversation"],
                condition=Q(run__isnull=False),
                name="incoming_by_run",
            ),
            models.Index(
                fields=["fetch_at"], condition=Q(fetch_at__isnull=False), name="files_to_fetch"
            ),
        ]

    @property
    def has_file(self) -> bool:
        return self.file_state == self.FileState.STORED

    @property
    def note(self) -> str:
        """What is missing of it."""
        if self.file_state:
            return "" if self.has_file else self.get_file_state_display()
        return "" if self.text else str(_("Telecast cannot show this kind of message."))


class StaffReply(models.Model):
    """Who replied, and with which file. The words and the state are the direct message's."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="replies")
    direct = models.OneToOneField(DirectMessage, models.CASCADE, related_name="+")
    author = models.CharField(max_length=150)  # outlives the account
    at = models.DateTimeField()
    file_name = models.CharField(max_length=255, blank=True)
    file_path = models.CharField(max_length=64, blank=True)

    class Meta:
        default_permissions = ()


@receiver(post_delete, sender=Incoming)
@receiver(post_delete, sender=StaffReply)
def _delete_file(instance: Incoming | StaffReply, **kwargs: object) -> None:
    """A signal, so that erasure and every other cascade take the file too."""
    if instance.file_path:
        transaction.on_commit(partial(default_storage.delete, instance.file_path), robust=True)


def people_who_replied(runs: models.QuerySet[Run] | list[Run]) -> int:
    return Incoming.objects.filter(run__in=runs).values("conversation").distinct().count()
