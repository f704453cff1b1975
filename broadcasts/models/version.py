from typing import NotRequired, TypedDict

from django.db import models

from subscribers.audiences import Audience
from subscribers.models import Bot


class AbTest(TypedDict):
    share: int  # of the audience, in percent, for all arms together
    hours: float
    by: str  # a `Campaign.Measure`, or empty if staff pick


class Control(TypedDict):
    """A control group, and the goal by which it is compared."""

    share: int  # of the audience, in percent
    event: str
    days: int


class Rules(TypedDict):
    """How a version is sent. A further key must be left out while it has its default."""

    urgent: bool
    paid: bool
    expires_at: float | None  # Unix time
    expires_after_hours: int | None
    service: NotRequired[bool]
    test: NotRequired[AbTest]
    first: NotRequired[Audience]  # the tags and segments that go first
    control: NotRequired[Control]


class Version(models.Model):
    """An immutable copy of a campaign. Read its message with `Message.of`."""

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="versions")
    message = models.JSONField()
    audience: "models.JSONField[Audience, Audience]" = models.JSONField()
    rules: "models.JSONField[Rules, Rules]" = models.JSONField()
    digest = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    list_account: object = None  # not stored: `lists.checks.account_of` keeps its result here

    class Meta:
        default_permissions = ()


class UploadedFile(models.Model):
    """The `file_id` under which one bot may send a file again, as one kind of media."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    key = models.CharField(max_length=80)
    file_id = models.CharField(max_length=255)
    shape = models.JSONField(default=dict)  # a video's width, height and duration

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["bot", "key"], name="uploaded_once")]
