"""The sidebar, whose entries also name the lists."""

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django_celery_beat.models import (
    ClockedSchedule,
    CrontabSchedule,
    IntervalSchedule,
    PeriodicTask,
)
from django_celery_results.models import TaskResult

from broadcasts import registry
from broadcasts.admin.frame.pages import user_of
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
from broadcasts.registry import MenuEntry
from broadcasts.runtime.admin_urls import address
from subscribers.models import Attribute, Bot, Import, Segment, SignUpLink, Subscriber, Tag

Groups = dict[str, list[MenuEntry]]  # by heading


def _groups(is_superuser: bool) -> Groups:
    groups: Groups = {
        _("Write and plan"): [
            MenuEntry(_("Campaigns"), "edit_square", Campaign),
            MenuEntry(_("Calendar"), "calendar_month", Schedule, pages=("calendar", "entry")),
            MenuEntry(_("Schedules"), "schedule", Schedule),
            MenuEntry(_("Approvals"), "approval", Approval),
        ],
        _("Results"): [
            MenuEntry(_("Runs and reports"), "monitoring", Run),
            MenuEntry(_("Find a recipient"), "person_search", Delivery),
        ],
        _("Audience"): [
            MenuEntry(_("Subscribers"), "group", Subscriber),
            MenuEntry(_("Tags"), "sell", Tag),
            MenuEntry(_("Attributes"), "contact_page", Attribute),
            MenuEntry(_("Segments"), "filter_alt", Segment),
            MenuEntry(_("Sign-up links"), "qr_code", SignUpLink),
            MenuEntry(_("Imports"), "upload_file", Import),
        ],
        _("Set-up"): [
            MenuEntry(_("Bots"), "smart_toy", Bot),
            MenuEntry(_("Audit log"), "history", AuditEntry),
            MenuEntry(_("API keys"), "key", ApiKey),
            MenuEntry(_("Status"), "monitor_heart", Worker),
        ],
    }
    if is_superuser:
        groups[_("Set-up")] += [
            MenuEntry(_("Staff"), "badge", User),
            MenuEntry(_("Roles"), "shield_person", Group),
            MenuEntry(_("System"), "dns", PeriodicTask),
        ]
    for below, entry in registry.added().menu_entries:
        for group in groups.values():
            if below in (models := [None if each.pages else each.model for each in group]):
                group.insert(models.index(below), entry)
    return groups


def system_lists() -> dict[type[Model], str]:
    return {
        PeriodicTask: _("Periodic tasks"),
        CrontabSchedule: _("Crontabs"),
        IntervalSchedule: _("Intervals"),
        ClockedSchedule: _("Clocked times"),
        TaskResult: _("Task results"),
    }


def title_of(model: type[Model]) -> str:
    """What the sidebar calls its list, if it is there."""
    titles = {entry.model: entry.title for group in _groups(True).values() for entry in group}
    return str(titles.get(model) or capfirst(model._meta.verbose_name_plural))


def sidebar(request: HttpRequest) -> list[dict[str, object]]:
    user = user_of(request)
    home = reverse("admin:index")
    first = {"title": _("Home"), "icon": "home", "link": home, "active": request.path == home}
    sections: list[dict[str, object]] = [{"items": [first]}]
    # This takes one line, so that the sidebar fits a laptop. Its pages are tabs.
    folded = {_("Set-up"): "settings"}
    for heading, entries in _groups(user.is_superuser).items():
        items = [_item(request, entry, entries) for entry in entries if _is_shown(request, entry)]
        sections.append({"title": heading, "icon": folded.get(heading), "items": items})
    return sections


def environment(request: HttpRequest) -> list[str] | None:
    return [_("Demo: sample data"), "warning"] if settings.TELECAST_DEMO else None


def _item(request: HttpRequest, entry: MenuEntry, group: list[MenuEntry]) -> dict[str, object]:
    item: dict[str, object] = {
        "title": entry.title,
        "icon": entry.icon,
        "link": address(entry.model, *entry.pages[:1]),
    }
    for other in group:
        if request.path in [address(other.model, name) for name in other.pages]:
            item["active"] = other is entry
    inner = system_lists() if entry.model is PeriodicTask else filter(None, [entry.inner_list])
    if request.path.startswith(tuple(map(address, inner))):
        item["active"] = True
    if entry.counter:
        item["open_count"] = entry.counter(request)
    return item


def _is_shown(request: HttpRequest, entry: MenuEntry) -> bool:
    opts = (entry.model._meta.concrete_model or entry.model)._meta
    may_view = request.user.has_perm(f"{opts.app_label}.view_{opts.model_name}")
    return may_view and (not entry.is_shown or entry.is_shown(request))
