"""The groups and channels that a campaign's Who offers."""

from typing import Any

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Q
from django.utils.translation import gettext as _

from broadcasts.admin.frame.forms import EditForm
from broadcasts.reporting import channels
from subscribers.models import IS_CHAT, Status, Subscriber


def offer(form: EditForm) -> bool:
    """Returns whether there is anything to choose. If not, what is stored stays as it is."""
    campaign = form.instance
    chosen = campaign.channels.values("pk") if campaign.pk else []
    known = campaign.bot.subscribers.filter(IS_CHAT, Q(subscribed=True) | Q(pk__in=chosen))
    field: Any = form.fields["channels"]
    field.queryset = known.annotate(members=channels.members()).order_by("searched_names", "pk")
    field.label_from_instance = _label
    is_offered = campaign.only_channels or known.exists()
    for name in campaign.CHANNELS:
        form.fields[name].disabled = not is_offered
    return is_offered


def _label(chat: Subscriber) -> str:
    facts = [f"{chat} (@{chat.username})" if chat.username and chat.first_name else str(chat)]
    if (members := getattr(chat, "members", None)) is not None:
        facts.append(_("Members: %s") % intcomma(members))
    if chat.status != Status.ACTIVE:
        facts.append(_("The bot cannot post there"))
    return " · ".join(facts)
