from django.db import models

from subscribers.models import Attribute, Subscriber
from subscribers.phrases import gettext_lazy as _


class RecipientList(models.Model):
    """A spreadsheet that names the recipients of one run. The file itself is not stored.

    Its rows and its way of matching never change, so a version that names it covers both.
    """

    class Match(models.TextChoices):
        CHAT_ID = "chat_id", _("Chat id")
        EXTERNAL_ID = "external_id", _("External id")
        USERNAME = "username", _("Username")
        ATTRIBUTE = "attribute", _("Attribute")
        PHONE = "phone", _("Phone number")  # in an attribute

    READ_ROWS = "broadcasts.view_listrow"

    campaign = models.ForeignKey("Campaign", models.CASCADE, related_name="lists")
    file_name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    size = models.PositiveIntegerField(default=0)  # in rows, with those that have been erased
    # Each column's name in the rows' data, and its heading.
    columns: "models.JSONField[list[list[str]], list[list[str]]]" = models.JSONField()
    # Both are empty until staff have said which column names the people.
    key_column = models.CharField(max_length=100, blank=True)
    match = models.CharField(max_length=12, choices=Match, blank=True)
    attribute = models.ForeignKey(Attribute, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()
    run = models.OneToOneField("Run", models.CASCADE, null=True, related_name="recipient_list")
    # How many rows each group had, once the clean-up has taken them.
    totals: "models.JSONField[dict[str, int] | None, dict[str, int] | None]" = models.JSONField(
        null=True
    )

    class Meta:
        default_permissions = ()
        permissions = [("view_listrow", _("Can read the rows of lists"))]

    def __str__(self) -> str:
        return self.file_name

    @property
    def is_waiting(self) -> bool:
        """Whether it has all that it needs, and has yet to be sent."""
        return bool(self.match) and not self.run_id and self.totals is None

    @property
    def headings(self) -> dict[str, str]:
        return {name: heading or name for name, heading in self.columns}

    @property
    def key_heading(self) -> str:
        return self.headings.get(self.key_column, "")

    @property
    def match_choice(self) -> str:
        """What it is matched with, as staff choose it. Empty if that attribute is gone."""
        if self.match in (self.Match.ATTRIBUTE, self.Match.PHONE):
            return self.attribute.name if self.attribute else ""
        return self.match

    @property
    def matched_with(self) -> str:
        return self.attribute.name if self.attribute else str(self.get_match_display())

    @property
    def placeholders(self) -> dict[str, str]:
        """Data for a preview that must show nobody's own."""
        return {name: f"[{heading}]" for name, heading in self.headings.items()}


class ListRow(models.Model):
    """A row's person and group are those of the upload, until the run starts and fixes them."""

    class Group(models.TextChoices):
        READY = "ready", _("Will get it")
        NO_MATCH = "no_match", _("Matches nobody")
        SEVERAL = "several", _("Matches several people")
        TWICE = "twice", _("Is listed twice")
        LEFT = "left", _("Has left, or has not joined")
        LACKS_VALUE = "lacks_value", _("Lacks a value that the message needs")
        OUTSIDE = "outside", _("Is left out by the tags or segments")
        MALFORMED = "malformed", _("Has more cells than there are headings")
        ERASED = "erased", _("Has been erased")  # only ever counted, since the row is gone

    KEY_LENGTH = 255

    recipient_list = models.ForeignKey(
        RecipientList, models.CASCADE, related_name="rows", db_index=False
    )
    line = models.PositiveIntegerField()
    key = models.CharField(max_length=KEY_LENGTH)  # by which erasure finds a row that has no person
    data: "models.JSONField[dict[str, str], dict[str, str]]" = models.JSONField()  # no blank cells
    # Unchecked, or storing a large list would lock each of its people.
    subscriber = models.ForeignKey(
        Subscriber,
        models.SET_NULL,
        null=True,
        related_name="list_rows",
        db_index=False,
        db_constraint=False,
    )
    group = models.CharField(max_length=12, choices=Group)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["recipient_list", "line"], name="row_once")]
        indexes = [
            models.Index(fields=["subscriber", "recipient_list"], name="rows_by_person"),
            models.Index(fields=["key"], name="rows_by_key"),
        ]
