from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from subscribers.models.subscriber import Subscriber

# By the id, because an index finds negative ones without reading every person.
IS_CHAT = Q(chat_id__lt=0)


class Channel(Subscriber):
    """A group or a channel, as the admin lists it. A supergroup keeps its group's row."""

    class Meta:
        proxy = True
        verbose_name = _("channel or group")
        verbose_name_plural = _("channels and groups")
        default_permissions = ()  # those for subscribers apply
