from datetime import datetime, timedelta
from typing import NamedTuple, TypedDict

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from broadcasts.botapi.json_types import Json
from broadcasts.models.campaign import Campaign
from broadcasts.models.goals import HasGoal
from subscribers import prepared
from subscribers.audiences import SegmentRule
from subscribers.models import Bot, EventName, SignUpLink, StoredWork, Subscriber, Tag

_HOUR = [MaxValueValidator(23)]


class SegmentToEnrol(TypedDict):
    rule: SegmentRule
    last: int  # the newest subscriber when staff asked


class LeftQuestion(NamedTuple):
    subscriber_id: int
    step_id: int
    awaited: int | None  # its message, unless that is known to have arrived


class Automation(StoredWork, HasGoal):
    """A trigger and a straight list of steps. Its lease covers all work on many people at once."""

    class Kind(models.TextChoices):
        JOINED = "joined", _("Someone joins or opens a link")
        TAG = "tag", _("Someone gains a tag")
        KEYWORD = "keyword", _("Someone writes a keyword or command")
        DATE = "date", _("A date of theirs comes")
        EVENT = "event", _("Your program reports an event")

    # What staff set, and the fields that each kind of trigger uses.
    TRIGGERS = {
        "joined": ["link"],
        "tag": ["tag"],
        "keyword": ["keywords", "menu"],
        "date": ["attribute", "days", "yearly", "hour"],
        "event": ["event", "matched_field"],
    }
    COMMON = [
        *("name", "kind", "repeats", "ending_tag", "ending_event"),
        *("goal_event", "goal_days", "control"),
    ]

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="automations", verbose_name=_("bot"))
    name = models.CharField(_("name"), max_length=150, help_text=_("Only staff see it."))
    active = models.BooleanField(default=False, editable=False)
    # Its row stays, because the reports of its messages need it.
    deleted = models.BooleanField(default=False, editable=False)

    kind = models.CharField(_("it starts when"), max_length=8, choices=Kind, default=Kind.JOINED)
    link = models.ForeignKey(
        SignUpLink,
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("sign-up link"),
        help_text=_("A link also starts it for those who had joined before."),
    )
    tag = models.ForeignKey(
        Tag, models.RESTRICT, null=True, blank=True, related_name="+", verbose_name=_("tag")
    )
    keywords = models.JSONField(_("keywords"), default=list, blank=True)
    menu = models.CharField(
        _("description in the bot's menu"),
        max_length=100,
        blank=True,
        default="",
        db_default="",
        help_text=_("Fill it in to list its first command, such as /prices, there and in /help."),
    )
    event = models.CharField(_("event"), max_length=EventName.LENGTH, blank=True)
    attribute = models.CharField(_("date"), max_length=100, blank=True)  # empty for the join date
    days = models.SmallIntegerField(
        default=0, validators=[MinValueValidator(-3650), MaxValueValidator(3650)]
    )  # after the date
    yearly = models.BooleanField(_("every year"), default=False)
    hour = models.PositiveSmallIntegerField(
        _("at this hour of their day"), default=10, validators=_HOUR
    )

    repeats = models.BooleanField(
        _("a person can go through it again"),
        default=False,
        help_text=_("Never twice at the same time."),
    )
    ending_tag = models.ForeignKey(
        Tag,
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("it ends for whoever has the tag"),
    )
    ending_event = models.CharField(
        _("it ends on the event"), max_length=EventName.LENGTH, blank=True
    )
    matched_field = models.CharField(
        _("but only if both events agree in"),
        max_length=100,
        blank=True,
        help_text=_("A name in their data, such as basket_id."),
    )

    # Everyone whose date came by then has been enrolled. None until it is first switched on.
    dates_found_until = models.DateTimeField(null=True, editable=False)
    dates_due_at = models.DateTimeField(null=True, editable=False)
    # The segment that is being enrolled, and the last subscriber that was reached.
    enrolling: "models.JSONField[SegmentToEnrol | None, SegmentToEnrol | None]" = models.JSONField(
        null=True, editable=False
    )
    enrolling_cursor = models.BigIntegerField(default=0, editable=False)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )

    class Meta:
        verbose_name = _("automation")
        verbose_name_plural = _("automations")

    def __str__(self) -> str:
        return self.name

    @property
    def live_steps(self) -> list["Step"]:
        steps = _live_steps(self.pk)
        for step in steps:
            step.automation = self
        return steps

    def events_agree(self, starting: Json, ending: Json) -> bool:
        """Data is compared as text, since one program may send 17 and another "17"."""
        field = self.matched_field
        return not field or str(starting.get(field)) == str(ending.get(field))


class Step(models.Model):
    class Kind(models.TextChoices):
        SEND = "send", _("Send a message")
        WAIT = "wait", _("Wait")
        ADD_TAG = "add_tag", _("Add a tag")
        REMOVE_TAG = "remove_tag", _("Remove a tag")
        ASK = "ask", _("Ask for a detail")

    class Expect(models.TextChoices):
        TEXT = "text", _("Text")
        NUMBER = "number", _("A number")
        DATE = "date", _("A date")
        EMAIL = "email", _("An email address")
        PHONE = "phone", _("Their phone number, by Telegram's button")

    NAMES = ("first_name", "last_name")  # which can hold an answer, besides the attributes

    automation = models.ForeignKey(Automation, models.CASCADE, related_name="steps")
    position = models.PositiveSmallIntegerField(default=0)
    # Its row stays, because people may be at it, and its messages have reports.
    removed = models.BooleanField(default=False)
    # It was added while the automation was on, and its message has yet to be published.
    is_draft = models.BooleanField(default=False)
    kind = models.CharField(max_length=10, choices=Kind)
    campaign = models.ForeignKey(Campaign, models.SET_NULL, null=True, related_name="steps")
    tag = models.ForeignKey(Tag, models.SET_NULL, null=True, related_name="+")
    seconds = models.PositiveIntegerField(default=0)  # of a wait, or for an answer
    until_hour = models.PositiveSmallIntegerField(null=True, validators=_HOUR)
    weekdays = models.JSONField(default=list)  # Monday is 0, and none means any
    expect = models.CharField(max_length=8, choices=Expect, default="", db_default="")
    store = models.CharField(max_length=100, default="", db_default="")
    answered = models.PositiveIntegerField(default=0, db_default=0)

    # Its message could not be sent, so those who are at it are not looked at.
    is_held = models.BooleanField(default=False)
    # After an edit, those who are at it are looked at again, from this enrolment on.
    review_cursor = models.BigIntegerField(null=True)
    # By their ending, how many enrolments that ended here have been erased or cleaned up.
    forgotten = models.JSONField(default=dict)

    class Meta:
        verbose_name = _("step")
        default_permissions = ()
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def is_passed_over(self) -> bool:
        return self.removed or self.is_draft

    def closes_at(self, asked_at: datetime) -> datetime:
        return asked_at + timedelta(seconds=self.seconds)


class Enrolment(models.Model):
    """One subscriber's way through one automation. Change it only with that subscriber locked."""

    class Ending(models.TextChoices):
        FINISHED = "finished", _("Reached the end")
        UNSUBSCRIBED = "unsubscribed", _("They unsubscribed")
        UNREACHABLE = "unreachable", _("They blocked the bot, or could not be reached")
        TOPIC = "topic", _("They left the topic that started it")
        ANSWER = "answer", _("They changed the answer that started it")
        TAG = "tag", _("They got the tag that ends it")
        EVENT = "event", _("The event that ends it happened")
        DATE = "date", _("Their date was changed or cleared")
        STAFF = "staff", _("Staff took them out")
        DELETED = "deleted", _("The automation was deleted")

    # Checking these keys would lock a busy row once for each enrolment.
    automation = models.ForeignKey(
        Automation,
        models.CASCADE,
        related_name="enrolments",
        db_index=False,
        db_constraint=False,
        verbose_name=_("automation"),
    )
    step = models.ForeignKey(
        Step, models.CASCADE, related_name="enrolments", db_index=False, db_constraint=False
    )
    subscriber = models.ForeignKey(
        Subscriber,
        models.CASCADE,
        related_name="enrolments",
        db_index=False,
        verbose_name=_("subscriber"),
    )
    occasion = models.CharField(max_length=32)  # their date, or else when it began
    data = models.JSONField(null=True)  # of its event
    started_at = models.DateTimeField(_("started"))

    # The ids of the steps that were still to come when they reached this one, and the highest id
    # that any step had. So moving steps makes nobody repeat or miss one.
    ahead = models.JSONField(default=list)
    newest_step = models.BigIntegerField()
    since = models.DateTimeField()  # from when a wait counts, or when another step fell due
    due_at = models.DateTimeField(null=True)  # None while its message is on its way
    awaited = models.BigIntegerField(null=True)  # the id of that direct message
    # Set while its question is open or, with `awaited`, on its way.
    asked_at = models.DateTimeField(null=True)
    is_prompt = models.BooleanField(default=False)  # they did something, and have not waited since
    held_out = models.BooleanField(default=False, db_default=False)  # so its messages are skipped

    ending = models.CharField(max_length=12, choices=Ending, blank=True)
    ended_at = models.DateTimeField(_("ended"), null=True)

    IS_OPEN = Q(ending="")

    left_question: LeftQuestion | None = None  # in memory, until the enrolment is stored

    class Meta:
        verbose_name = _("enrolment")
        verbose_name_plural = _("people in automations")
        default_permissions = ("view",)
        constraints = [
            models.UniqueConstraint(
                fields=["subscriber", "automation", "occasion"], name="enrolled_once"
            ),
            models.UniqueConstraint(
                fields=["subscriber", "automation"], condition=Q(ending=""), name="one_at_a_time"
            ),
        ]
        indexes = [
            models.Index(fields=["step", "ending", "id"], name="enrolments_by_step"),
            models.Index(
                fields=["step", "is_prompt", "due_at"],
                condition=Q(due_at__isnull=False),
                name="enrolments_by_time",
            ),
        ]

    def __str__(self) -> str:
        return str(self.subscriber)

    def leave_question(self) -> None:
        if self.asked_at:
            self.left_question = LeftQuestion(self.subscriber_id, self.step_id, self.awaited)
            self.asked_at = None


@prepared.select
def _live_steps(automation_id: int) -> models.QuerySet[Step]:
    steps = Step.objects.filter(automation=automation_id, removed=False)
    return steps.select_related("campaign__published", "tag")
