"""The usual jobs of an API key, each with the least rights that it needs."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from subscribers.labels import Label


class Preset(NamedTuple):
    label: Label
    scopes: list[str]


PRESETS = {
    "orders": Preset(_("A shop’s order updates"), ["audience", "message", "service", "events"]),
    "subscribers": Preset(_("Keeping subscribers in step with a CRM"), ["audience", "tags"]),
    "publishing": Preset(_("Publishing from a website"), ["read", "write", "send"]),
    "events": Preset(_("Events for automations and goals"), ["events"]),
    "relay": Preset(_("A bot that has a program of its own"), ["relay", "audience"]),
    "reports": Preset(_("Reports for a dashboard"), ["read"]),
}
