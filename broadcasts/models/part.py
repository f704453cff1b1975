"""What a campaign says: its parts, with their translations, files and buttons."""

from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from broadcasts.models.campaign import Campaign, attachment_path
from subscribers import languages
from subscribers.models import Tag

_language_code = RegexValidator(languages.PATTERN, _("Enter a language code such as de or pt-br."))


class Part(models.Model):
    """One message of a campaign, with its translations, files and buttons."""

    MOST = 10  # messages in a post
    MOST_ARMS = 4

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="parts")
    arm = models.PositiveSmallIntegerField(default=0)  # 0 is the campaign's own post
    position = models.PositiveSmallIntegerField(default=0)
    text = models.TextField(_("message"), blank=True)
    article = models.BooleanField(_("article"), default=False, db_default=False)
    multiple_answers = models.BooleanField(_("people may choose several options"), default=False)
    explanation = models.TextField(
        _("explanation"),
        blank=True,
        default="",
        db_default="",
        help_text=_("Shown after a wrong answer to the quiz."),
    )
    caption_above = models.BooleanField(
        _("show the text above the photo or video"), default=False, db_default=False
    )
    copy_of = models.JSONField(null=True, editable=False)  # a post's chat_id and message_id

    class Meta:
        default_permissions = ()
        ordering = ["arm", "position", "id"]


class Translation(models.Model):
    part = models.ForeignKey(Part, models.CASCADE, related_name="translations")
    language = models.CharField(_("language"), max_length=20, validators=[_language_code])
    text = models.TextField(_("message"))
    explanation = models.TextField(_("explanation"), blank=True, default="", db_default="")

    class Meta:
        verbose_name = _("translation")
        verbose_name_plural = _("translations")
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return self.language


class Attachment(models.Model):
    """The file is never deleted or overwritten, because versions go on referring to it."""

    class Kind(models.TextChoices):
        PHOTO = "photo", _("Photo")
        VIDEO = "video", _("Video")
        ANIMATION = "animation", _("Animation")
        AUDIO = "audio", _("Audio")
        DOCUMENT = "document", _("Document")
        VOICE = "voice", _("Voice note")
        VIDEO_NOTE = "video_note", _("Video note")
        STICKER = "sticker", _("Sticker")

    part = models.ForeignKey(Part, models.CASCADE, related_name="attachments")
    file = models.FileField(_("file"), upload_to=attachment_path)
    kind = models.CharField(_("send as"), max_length=10, choices=Kind, blank=True)
    file_name = models.CharField(max_length=255, editable=False)
    sha256 = models.CharField(max_length=64, editable=False)
    spoiler = models.BooleanField(_("hide as a spoiler"), default=False, db_default=False)
    cover = models.FileField(_("cover"), upload_to=attachment_path, blank=True)
    cover_sha256 = models.CharField(max_length=64, editable=False, default="", db_default="")
    position = models.PositiveSmallIntegerField(_("position"), blank=True, default=0, db_default=0)

    class Meta:
        verbose_name = _("file")
        verbose_name_plural = _("photos, videos and files")
        default_permissions = ()
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return self.file_name


class Button(models.Model):
    class Kind(models.TextChoices):
        LINK = "url", _("Link")
        MINI_APP = "web_app", _("Mini App")
        CALLBACK = "callback_data", _("Callback data")
        COPY = "copy_text", _("Copy a code")
        ANSWER = "answer", _("Answer")
        OPTION = "option", _("Poll option")

    ASKING = (Kind.ANSWER, Kind.OPTION)

    class Style(models.TextChoices):
        BLUE = "primary", _("Blue")
        GREEN = "success", _("Green")
        RED = "danger", _("Red")

    part = models.ForeignKey(Part, models.CASCADE, related_name="buttons")
    label = models.CharField(_("label"), max_length=255)  # with its fields
    kind = models.CharField(_("kind"), max_length=16, choices=Kind, default=Kind.LINK)
    value = models.CharField(_("address or data"), max_length=2000)
    # By name, as a version holds it.
    tag = models.CharField(
        _("gives the tag"), max_length=Tag.NAME_LENGTH, blank=True, default="", db_default=""
    )
    correct = models.BooleanField(_("right answer"), default=False, db_default=False)  # in a quiz
    style = models.CharField(
        _("colour"), max_length=10, choices=Style, blank=True, db_default="", default=""
    )
    row = models.PositiveSmallIntegerField(_("row"), default=1)
    language = models.CharField(
        _("language"),
        max_length=20,
        blank=True,
        validators=[_language_code],
        help_text=_("A translation with no buttons of its own gets the main message's."),
    )

    class Meta:
        verbose_name = _("button")
        verbose_name_plural = _("buttons")
        default_permissions = ()
        ordering = ["row", "id"]

    def __str__(self) -> str:
        return self.label
