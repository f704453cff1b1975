from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from broadcasts.models.campaign import Campaign
from broadcasts.models.keys import ApiKey
from subscribers import phrases


class Hook(models.Model):
    """A secret address at which another program starts runs of one campaign."""

    USUAL_LIMIT, HIGHEST_LIMIT = 200, 10_000

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="hook")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    # Whoever made its address, and whose rights it has. With neither, it has none.
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    key = models.ForeignKey(ApiKey, models.SET_NULL, null=True, editable=False, related_name="+")
    runs_per_day = models.PositiveIntegerField(
        _("runs per day"),
        default=USUAL_LIMIT,
        validators=[MinValueValidator(1), MaxValueValidator(HIGHEST_LIMIT)],
        help_text=_("Beyond this, calls are refused until midnight UTC."),
    )
    called_at = models.DateTimeField(null=True, editable=False)
    calls = models.PositiveIntegerField(default=0, editable=False)  # in the minute of `called_at`
    last_body = models.JSONField(null=True, editable=False)
    problem = phrases.PhraseField(blank=True, editable=False)  # why the last call was refused

    class Meta:
        verbose_name = _("incoming webhook")
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return self.campaign.name
