from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db.models import Exists, Model, OuterRef, Q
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

from broadcasts.admin.frame.pages import actor_of, user_of
from broadcasts.models import (
    ApiKey,
    Approval,
    AuditEntry,
    Automation,
    Campaign,
    Conversation,
    Delivery,
    Enrolment,
    Run,
    Schedule,
    Webhook,
    WebhookCall,
    Worker,
)
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot, Import, Segment, SignUpLink, Subscriber, Tag

Groups = dict[str, list[tuple[str, str, type[Model]]]]  # by heading: title, icon and model
# Lists that are reached from another's page, and have no entry of their own.
_INNER_LISTS: dict[type[Model], type[Model]] = {Webhook: WebhookCall, Automation: Enrolment}
_MOST_COUNTED = 999


def _groups(is_superuser: bool) -> Groups:
    groups: Groups = {
        _("Send"): [
            (_("Campaigns"), "edit_square", Campaign),
            (_("Schedules"), "schedule", Schedule),
            (_("Automations"), "conversion_path", Automation),
            (_("Approvals"), "approval", Approval),
        ],
        _("Results"): [
            (_("Inbox"), "inbox", Conversation),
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
            (_("Webhooks"), "webhook", Webhook),
            (_("Status"), "monitor_heart", Worker),
        ],
    }
    if is_superuser:
        groups[_("Set-up")] += [(_("Staff"), "badge", User), (_("Roles"), "shield_person", Group)]
        groups[_("System")] = [
            (_("Periodic tasks"), "timer", PeriodicTask),
            (_("Crontabs"), "calendar_month", CrontabSchedule),
            (_("Intervals"), "repeat", IntervalSchedule),
            (_("Clocked times"), "alarm", ClockedSchedule),
            (_("Task results"), "task", TaskResult),
        ]
    return groups


def title_of(model: type[Model]) -> str:
    """What the sidebar calls its list, if it is there."""
    titles = {each: title for group in _groups(True).values() for title, _icon, each in group}
    return titles.get(model) or str(capfirst(model._meta.verbose_name_plural))


def sidebar(request: HttpRequest) -> list[dict[str, object]]:
    user = user_of(request)
    home = reverse("admin:index")
    first = {"title": _("Home"), "icon": "home", "link": home, "active": request.path == home}
    sections: list[dict[str, object]] = [{"items": [first]}]
    # Each of these takes one line, so that the sidebar fits a laptop. Its pages are tabs.
    folded = {_("Set-up"): "settings", _("System"): "dns"}
    for heading, entries in _groups(user.is_superuser).items():
        items = [
            _item(request, title, icon, model)
            for title, icon, model in entries
            if _may_see(user, model) and (model is not Conversation or _has_inbox(request))
        ]
        sections.append({"title": heading, "icon": folded.get(heading), "items": items})
    return sections


def environment(request: HttpRequest) -> list[str] | None:
    return [_("Demo: sample data"), "warning"] if settings.TELECAST_DEMO else None


def _item(request: HttpRequest, title: str, icon: str, model: type[Model]) -> dict[str, object]:
    item: dict[str, object] = {"title": title, "icon": icon, "link": address(model)}
    if model in _INNER_LISTS and request.path.startswith(address(_INNER_LISTS[model])):
        item["active"] = True
    if model is Conversation:
        item["open_count"] = open_count(request)
    return item


def open_count(request: HttpRequest) -> str:
    """Every page shows it, so it stops counting."""
    waiting = Conversation.objects.filter(is_open=True, bot__in=actor_of(request).bots())
    count = waiting[: _MOST_COUNTED + 1].count()
    return f"{_MOST_COUNTED}+" if count > _MOST_COUNTED else str(count)


def _has_inbox(request: HttpRequest) -> bool:
    """Staff whose bots only send never meet it."""
    is_listening = Q(has_inbox=True) & ~Q(updates=Bot.Updates.OFF)
    has_any = Exists(Conversation.objects.filter(bot=OuterRef("pk")))
    return actor_of(request).bots().filter(is_listening | Q(has_any)).exists()


def _may_see(user: User, model: type[Model]) -> bool:
    return user.has_perm(f"{model._meta.app_label}.view_{model._meta.model_name}")
