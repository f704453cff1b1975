from django.db import models

from broadcasts.models.campaign import Campaign
from broadcasts.models.schedule import Schedule


class Issue(models.Model):
    """The campaign that a schedule sends at one of its times, in place of its own."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="issues")
    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="issue")
    due_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="one_per_slot")]

    @property
    def is_ready(self) -> bool:
        """Until it is published it is a draft, and its slot is empty."""
        return self.campaign.published_id is not None
