from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers import phrases
from subscribers.audiences import Selection
from subscribers.models.bot import Bot
from subscribers.models.grouping import Attribute, Tag
from subscribers.models.work import StoredWork


class Job(StoredWork):
    """Long work on the audience. Its cursor moves with each stored step, so it can resume."""

    class State(models.TextChoices):
        DRAFT = "draft", _("Not started")
        CHECKING = "checking", _("Checking")
        CHECKED = "checked", _("Waiting for you")
        WORKING = "working", _("Working")
        DONE = "done", _("Done")
        STOPPED = "stopped", _("Stopped")

    BUSY = (State.CHECKING, State.WORKING)

    state = models.CharField(_("state"), max_length=8, choices=State, default=State.DRAFT)
    problem = phrases.PhraseField(blank=True)
    cursor = models.BigIntegerField(default=0)
    started_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        verbose_name=_("started by"),
    )
    created_at = models.DateTimeField(_("started"), auto_now_add=True)

    class Meta:
        abstract = True

    @property
    def busy(self) -> bool:
        return self.state in self.BUSY


def import_path(instance: models.Model, file_name: str) -> str:
    return f"imports/{uuid4().hex}"


class Import(Job):
    bot = models.ForeignKey(Bot, models.CASCADE, verbose_name=_("bot"))
    file = models.FileField(_("file"), upload_to=import_path)
    file_name = models.CharField(_("file"), max_length=255)
    tag = models.CharField(_("tag for everyone in the file"), max_length=100, blank=True)
    header = models.JSONField(default=list)
    examples = models.JSONField(default=list)  # the first rows
    roles = models.JSONField(default=list)
    choices = models.JSONField(default=dict)  # what else staff have said: `importing.choices`
    findings = models.JSONField(default=dict)  # how the file is read: `importing.findings`
    counts = models.JSONField(default=dict)  # of rows, by what became of them
    people = models.JSONField(default=dict)  # how many have each status afterwards
    # Batches that are stored, but follow one that is not yet: where each starts and ends.
    stored_ahead = models.JSONField(default=dict)
    lines = models.BigIntegerField(default=0)
    was_confirmed = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")
        permissions = [("undo_import", _("Can undo an import's opt-outs"))]

    def __str__(self) -> str:
        return self.file_name

    def forget_file(self) -> None:
        """Forgets the file and all that quotes it, but for its headings and rejected rows."""
        self.file.delete(save=False)
        self.examples = []
        for column in self.findings.get("columns", []):
            column.update(samples=[], notes=[], doubts=[], words=[])
        self.save(update_fields=["file", "examples", "findings"])


class RejectedRow(models.Model):
    job = models.ForeignKey(Import, models.CASCADE, related_name="rejected_rows")
    line = models.BigIntegerField()
    reason = models.TextField()
    cells = models.JSONField()

    class Meta:
        default_permissions = ()
        ordering = ["line"]


class BulkChange(Job):
    class Action(models.TextChoices):
        TAG = "tag", _("Add a tag")
        UNTAG = "untag", _("Remove a tag")
        UNSUBSCRIBE = "unsubscribe", _("Unsubscribe")
        UNDO_IMPORT = "undo_import", _("Undo an import's opt-outs")
        DELETE_TAG = "delete_tag", _("Delete a tag")

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    action = models.CharField(_("action"), max_length=12, choices=Action)
    selection: "models.JSONField[Selection, Selection]" = models.JSONField()
    # Whom its confirmation counted, as `id_lists` packs them, until it is done.
    counted = models.TextField(blank=True, default="", db_default="")
    tag = models.ForeignKey(Tag, models.CASCADE, null=True, verbose_name=_("tag"))
    done = models.BigIntegerField(_("subscribers changed"), default=0)
    kept_out = models.BigIntegerField(default=0)  # left as they were, by their own choice

    class Meta:
        verbose_name = _("bulk change")
        verbose_name_plural = _("bulk changes")
        default_permissions = ()

    def __str__(self) -> str:
        return phrases.of(self.Action(self.action).label)


class AttributeChange(StoredWork):
    """A pass over a bot's subscribers, which gives `name` the values of `source`, or clears it.

    Nothing else may use that name meanwhile.
    """

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="attribute_changes")
    name = models.CharField(max_length=100)
    source = models.OneToOneField(Attribute, models.SET_NULL, null=True, related_name="renaming")
    cursor = models.BigIntegerField(default=0)
    started_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    route = models.CharField(max_length=16)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint("bot", "name", name="one_change_per_name")]
