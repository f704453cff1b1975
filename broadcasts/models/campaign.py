from uuid import uuid4

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from broadcasts.models.goals import HasGoal
from broadcasts.models.version import Version
from subscribers import languages, prepared
from subscribers.audiences import Selection
from subscribers.models import Bot, Segment, Subscriber, Tag

_language_code = RegexValidator(languages.PATTERN, _("Enter a language code such as de or pt-br."))


class _WrittenByStaff(models.Manager["Campaign"]):
    """The default manager, so that no list, form or route can reach a hidden campaign."""

    def get_queryset(self) -> "models.QuerySet[Campaign]":
        return super().get_queryset().filter(built_in=False, kept_as="")

    @transaction.atomic
    def create_with_text(self, text: str, **fields: object) -> "Campaign":
        campaign = self.create(**fields)
        campaign.parts.create(text=text)
        return campaign


class Campaign(HasGoal):
    """The audience and settings of a post. What it says is in its parts."""

    class Measure(models.TextChoices):
        CLICKS = "clicks", _("The most clicks")
        ANSWERS = "answers", _("The most answers")
        GOAL = "goal", _("The most people who reach the goal")

    class Kept(models.TextChoices):
        TEMPLATE = "template", _("Template")
        DEFAULTS = "defaults", _("Defaults")

    LEAST_TEST_HOURS, MOST_TEST_HOURS = 0.001, 720
    AUDIENCE = ["tags", "segments", "excluded_tags", "excluded_segments"]
    TAGS_AND_SEGMENTS = [*AUDIENCE, "first_tags", "first_segments"]
    CHANNELS = ["channels", "only_channels", "matching_channels"]
    OPTIONS = [
        "silent",
        "protected",
        "link_preview",
        "item_picture",
        "pin",
        "unsubscribe_button",
        "track_clicks",
    ]
    # What has become of it. Saving a draft leaves these alone, and a copy starts without them.
    STATE = [
        "published",
        "kept_as",
        "automation",
        "direct_paused",
        "archived",
        "created_by",
        "planned_at",
        "goes_to_list",
        "recipient_list",
    ]

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="campaigns", verbose_name=_("bot"))
    name = models.CharField(_("name"), max_length=200, help_text=_("Only staff see it."))
    # For previews and tests alone, so no version holds it.
    example_data = models.JSONField(_("example data"), blank=True, default=dict, db_default={})

    tags = models.ManyToManyField(Tag, blank=True, related_name="+", verbose_name=_("tags"))
    segments = models.ManyToManyField(
        Segment, blank=True, related_name="+", verbose_name=_("segments")
    )
    excluded_tags = models.ManyToManyField(
        Tag, blank=True, related_name="+", verbose_name=_("except tags")
    )
    excluded_segments = models.ManyToManyField(
        Segment, blank=True, related_name="+", verbose_name=_("except segments")
    )
    first_tags = models.ManyToManyField(
        Tag, blank=True, related_name="+", verbose_name=_("tags that go first")
    )
    first_segments = models.ManyToManyField(
        Segment, blank=True, related_name="+", verbose_name=_("segments that go first")
    )
    channels = models.ManyToManyField(
        Subscriber,
        blank=True,
        related_name="+",
        verbose_name=_("channels and groups"),
        help_text=_("These get it whatever the tags and segments say."),
    )
    only_channels = models.BooleanField(
        _("only channels and groups, and no subscribers"), default=False, db_default=False
    )
    # The admin starts a campaign without it.
    matching_channels = models.BooleanField(
        _("every channel and group that matches"),
        default=True,
        db_default=True,
        help_text=_("Tags and segments select them as they do people, also those added later."),
    )
    selection: "models.JSONField[Selection, Selection]" = models.JSONField(
        default=dict, editable=False
    )
    # A copy has no list, but must not go to everyone in its place.
    goes_to_list = models.BooleanField(default=False, db_default=False, editable=False)
    recipient_list = models.ForeignKey(
        "RecipientList", models.SET_NULL, null=True, editable=False, related_name="+"
    )

    silent = models.BooleanField(_("without sound"), default=False)
    protected = models.BooleanField(_("no forwarding or saving"), default=False)
    link_preview = models.BooleanField(_("preview the first link"), default=True)
    item_picture = models.BooleanField(
        _("show the feed item's picture"),
        default=False,
        db_default=False,
        help_text=_("Above the text, unless the message has files of its own."),
    )
    pin = models.BooleanField(
        _("pin it"), default=False, help_text=_("Pinning is a second request, so it takes longer.")
    )
    unsubscribe_button = models.BooleanField(_("unsubscribe button"), default=False)
    track_clicks = models.BooleanField(
        _("count clicks"),
        default=False,
        help_text=_("On linked text and link buttons."),
    )
    urgent = models.BooleanField(
        _("urgent"),
        default=False,
        help_text=_("Ignores quiet hours and the frequency cap, and takes the bot's whole rate."),
    )
    paid = models.BooleanField(
        _("paid broadcast"), default=False, help_text=_("Up to 1,000 a second, for Stars.")
    )
    service = models.BooleanField(
        _("service message"),
        default=False,
        db_default=False,
        help_text=_(
            "A receipt or a code, which a program sends to one person at a time. It also reaches "
            "people who have unsubscribed, so it must never advertise."
        ),
    )
    expires_at = models.DateTimeField(
        _("expires at"),
        null=True,
        blank=True,
        help_text=_("Whoever is not reached by then is skipped."),
    )
    expires_after_hours = models.PositiveSmallIntegerField(
        _("or hours after each start"), null=True, blank=True, validators=[MinValueValidator(1)]
    )

    utm_campaign = models.CharField(
        _("name for web analytics"),
        max_length=100,
        blank=True,
        default="",
        db_default="",
        help_text=_("Fill it in to add UTM parameters to linked text and link buttons."),
    )
    # These count only while it has a part in another arm.
    test_share = models.PositiveSmallIntegerField(
        _("share of the audience, in percent"),
        default=20,
        db_default=20,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text=_("For all variants together. With 100, everyone is in the test."),
    )
    test_hours = models.FloatField(
        _("hours until the winner goes to the rest"),
        default=4,
        db_default=4,
        validators=[MinValueValidator(LEAST_TEST_HOURS), MaxValueValidator(MOST_TEST_HOURS)],
        help_text=_("They count from when the test has been sent."),
    )
    test_by = models.CharField(
        _("the winner has"), max_length=8, choices=Measure, blank=True, default="", db_default=""
    )

    published = models.ForeignKey(
        Version, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    # Set if it was written as a step of that automation. It is then not listed.
    automation = models.ForeignKey(
        "Automation", models.SET_NULL, null=True, editable=False, related_name="own_campaigns"
    )
    built_in = models.BooleanField(default=False, db_default=False, editable=False)  # for replies
    # Set if it is only what new campaigns start from. It is then hidden, and never sent.
    kept_as = models.CharField(
        max_length=8, choices=Kept, default="", db_default="", editable=False
    )
    direct_paused = models.BooleanField(default=False, db_default=False, editable=False)
    # When a draft is meant to go. It sends nothing: only a schedule does.
    planned_at = models.DateTimeField(_("planned for"), null=True, editable=False)
    archived = models.BooleanField(_("archived"), default=False, editable=False)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    updated_at = models.DateTimeField(_("edited"), auto_now=True)

    objects = _WrittenByStaff()
    with_hidden = models.Manager["Campaign"]()

    class Meta:
        verbose_name = _("campaign")
        verbose_name_plural = _("campaigns")
        constraints = [
            models.UniqueConstraint(
                fields=["bot"], condition=models.Q(built_in=True), name="one_built_in"
            ),
            models.UniqueConstraint(
                fields=["bot"], condition=models.Q(kept_as="defaults"), name="one_set_of_defaults"
            ),
            models.UniqueConstraint(
                fields=["bot", "name"], condition=models.Q(kept_as="template"), name="template_once"
            ),
        ]
        permissions = [
            ("send_campaign", _("Can send campaigns")),
            ("send_urgent", _("Can send urgent campaigns")),
            ("send_paid", _("Can send paid campaigns")),
            ("send_direct", _("Can send messages by a program")),
            ("send_service", _("Can send service messages")),
            ("approve_campaign", _("Can approve campaigns")),
            ("bypass_approval", _("Can send without approval in an emergency")),
            ("switch_off_approval", _("Can switch a bot's approval off")),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def first_part(self) -> "Part":
        """The first part, which is not yet stored if the campaign is new."""
        parts: list[Part] = prepared.related(self, "parts") if self.pk else []
        return parts[0] if parts else Part(campaign=self)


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


def attachment_path(instance: models.Model, file_name: str) -> str:
    return f"media/{uuid4().hex}"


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
