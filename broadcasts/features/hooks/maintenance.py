"""What the clean-up, erasure and a campaign's deletion mean for hooks."""

from datetime import datetime

from django.db.models import Model, QuerySet

from broadcasts.features.hooks import approval
from broadcasts.models import Campaign, Hook
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def blank_old(before: datetime) -> None:
    Hook.objects.filter(called_at__lt=before).update(last_body=None, problem="")


def columns_with_data(bot_id: int) -> list[tuple[QuerySet[Model], str]]:
    hooks = Hook.objects.filter(campaign__bot=bot_id)
    return [(hooks, "last_body"), (hooks, "problem")]


def require_no_hook(campaign: Campaign) -> None:
    if approval.has_hook(campaign):
        raise Refusal(_("It has an incoming webhook: delete that first."))
