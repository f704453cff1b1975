from datetime import timedelta

from django.db import models
from django.db.models import Q

from broadcasts.botapi.json_types import Json
from broadcasts.models.delivery import Delivery
from broadcasts.models.run import Run
from broadcasts.models.updates import Update
from subscribers.models import Bot

_KEPT_BY_TELEGRAM = timedelta(days=1)


class FromUpdate(models.Model):
    """Holds what one update said, and knows which other updates are later."""

    update_id = models.BigIntegerField(null=True)
    is_relayed = models.BooleanField(default=False)
    at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def outranks(self, update: Update) -> bool:
        """Taps and votes have no date, and Telegram's ids start anew after an idle week."""
        if self.at is None or self.update_id is None:
            return False
        is_near = abs(update.received_at - self.at) < _KEPT_BY_TELEGRAM
        if is_near and self.is_relayed == update.is_relayed:
            return self.update_id >= update.update_id
        return self.at > update.received_at

    def follow(self, update: Update) -> None:
        self.update_id, self.is_relayed = update.update_id, update.is_relayed
        self.at = update.received_at


class Answer(FromUpdate):
    """One person's current choice. It outlives its delivery, so that the report stays."""

    # Unchecked, or each tap would wait for the rows that a sender has locked.
    run = models.ForeignKey(Run, models.CASCADE, related_name="answers", db_constraint=False)
    delivery = models.ForeignKey(
        Delivery, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    question = models.CharField(max_length=16)
    voter = models.BigIntegerField(null=True, db_index=True)  # their chat id, until erased
    group_id = models.BigIntegerField(null=True)  # the group or channel in which they answered
    name = models.CharField(max_length=255, blank=True)  # only there, as they may not be listed
    values = models.JSONField(default=list)  # none once a vote is retracted
    keys = models.TextField(blank=True)  # of those values, for counting and searching
    is_right = models.BooleanField(null=True)  # only in a quiz
    tag_ids = models.JSONField(default=list)  # the tags that it gave
    tap_ids = models.JSONField(default=list)  # the latest, to recognise a replay

    IS_STANDING = ~Q(keys="")  # not retracted
    ANONYMOUS: dict[str, object] = {"voter": None, "name": "", "tag_ids": [], "tap_ids": []}

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["delivery", "question", "voter"], name="one_answer")
        ]
        indexes = [
            models.Index(
                fields=["group_id"], condition=Q(group_id__isnull=False), name="answers_in_groups"
            ),
            models.Index(fields=["run"], condition=Q(keys=""), name="retracted_answers"),
        ]

    def as_json(self) -> Json:
        return {
            "id": self.pk,
            "run_id": self.run_id,
            "delivery_id": self.delivery_id,
            "question": self.question,
            "chat_id": self.voter,
            "group_id": self.group_id,
            "value": self.values[0] if self.values else None,
            "values": self.values,
            "at": self.at and self.at.isoformat(),
        }


class SentPoll(FromUpdate):
    """Telegram makes a poll for each chat. Of a channel's it tells only the counts."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="polls", db_constraint=False)
    delivery = models.ForeignKey(
        Delivery, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    poll_id = models.CharField(max_length=64, db_index=True)
    part = models.PositiveSmallIntegerField(default=0, db_default=0)
    voters = models.PositiveIntegerField(default=0, db_default=0)
    counts = models.JSONField(null=True)  # by the key of each option
    right = models.PositiveIntegerField(null=True)  # of a quiz's voters, if the counts tell

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["run"], condition=Q(voters__gt=0), name="counted_polls")]


class EarlyVote(FromUpdate):
    """An update about a poll whose sending is not recorded yet."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    poll_id = models.CharField(max_length=64)
    voter = models.BigIntegerField(null=True)
    payload = models.JSONField()

    class Meta:
        default_permissions = ()
