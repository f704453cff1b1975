from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from django_celery_beat.models import PeriodicTask

from broadcasts.models.campaign import Campaign
from broadcasts.models.feeds import Feed
from broadcasts.models.run import Run
from subscribers import phrases


class Schedule(models.Model):
    """The rule is its periodic task. This row holds what beat's tables cannot."""

    campaign = models.ForeignKey(
        Campaign, models.CASCADE, related_name="schedules", verbose_name=_("campaign")
    )
    periodic_task = models.OneToOneField(
        PeriodicTask, models.SET_NULL, null=True, editable=False, related_name="telecast_schedule"
    )
    feed = models.ForeignKey(
        Feed,
        models.SET_NULL,
        null=True,
        editable=False,
        related_name="schedules",
        verbose_name=_("feed"),
    )
    zone = models.CharField(max_length=64, editable=False)  # a crontab row has its own
    last_day = models.BooleanField(default=False, editable=False)
    local_time = models.BooleanField(
        _("in each recipient's own time"),
        default=False,
        help_text=_("09:00 is 09:00 wherever they are, or in the bot's zone if theirs is unknown."),
    )
    lateness_minutes = models.PositiveIntegerField(
        _("may be late by (minutes)"),
        default=60,
        validators=[MinValueValidator(1), MaxValueValidator(60 * 24 * 365)],
        help_text=_("After downtime, an occurrence later than this is recorded as missed."),
    )
    most_runs = models.PositiveIntegerField(
        _("number of runs"), null=True, blank=True, validators=[MinValueValidator(1)]
    )
    needs_new_text = models.BooleanField(
        _("needs a new text each time"),
        default=False,
        db_default=False,
        help_text=_("You write an issue for each time. A time without one is skipped."),
    )

    timed_at = models.DateTimeField(null=True, editable=False)  # when its rule was last chosen
    reminded_of = models.DateTimeField(null=True, editable=False)  # the due time of an empty slot
    paused = models.BooleanField(default=False, editable=False)
    problem = phrases.PhraseField(blank=True, editable=False)
    fingerprint = models.CharField(max_length=64, editable=False)
    next_due_at = models.DateTimeField(_("next"), null=True, editable=False)
    # Earlier than the due time when the schedule is in local time and has recipients further east.
    next_start_at = models.DateTimeField(null=True, editable=False, db_index=True)
    # When those two were worked out. If that lies ahead, the clock has been put back since.
    advanced_at = models.DateTimeField(null=True, editable=False, db_index=True)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("schedule")
        verbose_name_plural = _("schedules")

    def __str__(self) -> str:
        return self.campaign.name


class Occurrence(models.Model):
    class Outcome(models.TextChoices):
        STARTED = "started", _("Started")
        MISSED = "missed", _("Missed: Telecast was not running in time")
        OVERLAPPED = "overlapped", _("Skipped: the previous run had not ended")
        SKIPPED = "skipped", _("Skipped by staff")
        MOVED = "moved", _("Moved by staff")
        REFUSED = "refused", _("Skipped: it could not start")
        PAUSED = "paused", _("Missed: the schedule was paused")
        READING = "reading", _("Its feed is being read")
        EMPTY = "empty", _("Its feed had nothing to send")
        UNREAD = "unread", _("Skipped: its feed could not be read")
        UNWRITTEN = "unwritten", _("Skipped: no issue was ready")

    BY_STAFF = (Outcome.SKIPPED, Outcome.MOVED)
    UNINTENDED = (
        Outcome.MISSED,
        Outcome.OVERLAPPED,
        Outcome.REFUSED,
        Outcome.PAUSED,
        Outcome.UNWRITTEN,
    )

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="occurrences")
    due_at = models.DateTimeField()
    outcome = models.CharField(max_length=12, choices=Outcome)
    moved_to = models.DateTimeField(null=True)  # a further time of the schedule, in its place
    detail = phrases.PhraseField(blank=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="occurs_once")]
        indexes = [
            models.Index(
                fields=["schedule"], condition=models.Q(outcome="reading"), name="awaiting_feeds"
            )
        ]
