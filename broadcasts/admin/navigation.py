from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _
from django_celery_beat.models import PeriodicTask
from django_celery_results.models import TaskResult

from broadcasts.models import (
    ApiKey,
    Approval,
    AuditEntry,
    Campaign,
    Delivery,
    Run,
    Schedule,
    Worker,
)
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot, Import, Segment, SignUpLink, Subscriber, Tag


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    user: Any = request.user
    groups: dict[str, list[tuple[str, str, Any]]] = {
        _("Send"): [
            (_("Campaigns"), "edit_square", Campaign),
            (_("Schedules"), "schedule", Schedule),
            (_("Approvals"), "approval", Approval),
        ],
        _("Results"): [
            (_("Runs and reports"), "monitoring", Run),
            (_("Find a recipient"), "person_search", Delivery),
        ],
        _("Audience"): [
            (_("Subscribers"), "group", Subscriber),
            (_("Tags"), "sell", Tag),
            (_("Segments"), "filter_alt", Segment),
            (_("Sign-up links"), "qr_code", SignUpLink),
            (_("Imports"), "upload_file", Import),
        ],
        _("Set-up"): [
            (_("Bots"), "smart_toy", Bot),
            (_("Audit log"), "history", AuditEntry),
            (_("API keys"), "key", ApiKey),
            (_("Status"), "monitor_heart", Worker),
        ],
    }
    if user.is_superuser:
        groups[_("Set-up")] += [(_("Staff"), "badge", User), (_("Roles"), "shield_person", Group)]
        groups[_("System")] = [
            (_("Periodic tasks"), "timer", PeriodicTask),
            (_("Task results"), "task", TaskResult),
        ]
    home = reverse("admin:index")
    first = {"title": _("Home"), "icon": "home", "link": home, "active": request.path == home}
    return [{"items": [first]}] + [
        {
            "title": heading,
            "items": [_item(*entry) for entry in entries if _may_see(user, entry[2])],
        }
        for heading, entries in groups.items()
    ]


def environment(request: HttpRequest) -> list[str] | None:
    return [_("Demo: sample data"), "warning"] if settings.TELECAST_DEMO else None


def _item(title: str, icon: str, model: Any) -> dict[str, str]:
    return {"title": title, "icon": icon, "link": address(model)}


def _may_see(user: User, model: Any) -> bool:
    return user.has_perm(f"{model._meta.app_label}.view_{model._meta.model_name}")
