import json

from django.db import models
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from subscribers.models.bot import Bot
from subscribers.models.subscriber import Subscriber


class EventName(models.Model):
    """Lets pages offer a bot's events without reading them all."""

    LENGTH = 64

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="event_names", db_index=False)
    name = models.CharField(max_length=LENGTH)

    class Meta:
        default_permissions = ()
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["bot", "name"], name="event_named_once")]


class Event(models.Model):
    """Something that one subscriber did, such as `purchase`."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    subscriber = models.ForeignKey(
        Subscriber, models.CASCADE, related_name="activity", db_index=False
    )
    name = models.CharField(_("name"), max_length=EventName.LENGTH)
    data = models.JSONField(default=dict)
    value = models.DecimalField(_("value"), max_digits=15, decimal_places=4, null=True)
    at = models.DateTimeField(_("time"))
    key_digest = models.CharField(max_length=64)
    request_hash = models.CharField(max_length=64)

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("events")
        default_permissions = ("view", "add")
        constraints = [models.UniqueConstraint(fields=["bot", "key_digest"], name="happened_once")]
        indexes = [
            models.Index(fields=["subscriber", "name", "at"], name="events_by_person"),
            models.Index(fields=["at"], name="events_by_age"),
            models.Index(fields=["bot", "id"], name="events_in_order"),
            models.Index(fields=["bot", "name", "id"], name="events_by_name"),
        ]

    def data_in_words(self) -> str:
        parts = []
        for name, value in self.data.items():
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            parts.append(f"{name}: {shown}")
        return Truncator(" · ".join(parts)).chars(300)
