from typing import TYPE_CHECKING
from uuid import uuid4

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from broadcasts.models.goals import HasGoal
from broadcasts.models.version import Version
from subscribers import prepared
from subscribers.audiences import Selection
from subscribers.models import Bot, Segment, Subscriber, Tag

if TYPE_CHECKING:
    from broadcasts.models.part import Part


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
        "lost_run_at",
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
    # When it was last sent between a backup and its restore, which lost that run.
    lost_run_at = models.DateTimeField(null=True, editable=False)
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
        return parts[0] if parts else self.parts.model(campaign=self)


def attachment_path(instance: models.Model, file_name: str) -> str:
    """Where a part's file is stored. Migrations import it from this module."""
    return f"media/{uuid4().hex}"
