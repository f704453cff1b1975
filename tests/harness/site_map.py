"""Every page of the admin, found from its routes, so that a new page is tested unasked."""

from django.contrib import admin as django_admin
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django_celery_beat.models import ClockedSchedule, IntervalSchedule
from django_celery_results.models import TaskResult

from broadcasts.composing import draft_messages
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_staff
from tests.harness.staff import Staff

FOR_SUPERUSERS = ("auth", "django_celery_beat", "django_celery_results")
# These refuse the usual campaign and run, which have no list and no control group.
_OF_OTHERS = ("upload_list", "list_rows", "list_preview", "export_list", "control_group")


def own_routes():
    for model, model_admin in django_admin.site._registry.items():
        if model._meta.app_label not in FOR_SUPERUSERS:
            for pattern in model_admin.urls:
                yield model._meta.model_name, pattern.name.split("_", 2)[2], pattern


def _path(pattern, row):
    return reverse(f"admin:{pattern.name}", args=[row.pk] * len(pattern.pattern.converters))


def addresses(rows):
    for model, name, pattern in own_routes():
        row = getattr(rows, model)
        path = _path(pattern, row)
        query = f"?bot={rows.bot.pk}&campaign={rows.campaign.pk}&run={rows.run.pk}&ids={row.pk}"
        if name.endswith(("_step", "_wait")):
            query += f"&step={rows.enrolment.step_id}"
        if name == "entry":
            row.refresh_from_db()
            query += "&" + urlencode({"schedule": row.pk, "due": row.next_due_at.isoformat()})
        if name in ("photo", "file"):
            query += (
                f"&key={draft_messages.file_of(rows.campaign.first_part.attachments.get())['key']}"
            )
        if name not in _OF_OTHERS:
            yield (model, name), path + query
        if name in ("changelist", "calendar", "overview", "add"):
            yield (model, name), path
        for other, names in rows.others.items():
            if other._meta.model_name == model and name in names.split():
                yield (model, name), f"{_path(pattern, other)}?ids={other.pk}"


def stock_pages():
    """Those of accounts, roles and Celery's tables."""
    colleague = make_staff("Viewer")
    ClockedSchedule.objects.create(clocked_time=timezone.now())
    IntervalSchedule.objects.create(every=5, period="days")
    TaskResult.objects.create(task_id="sample", status="SUCCESS")
    yield from (reverse("admin:password_change"), address(colleague, "delete"))
    yield reverse("admin:auth_user_password_change", args=[colleague.pk])
    for name in ("link", "deactivate", "reset_second_factor"):
        yield address(colleague, name)
    yield from map(reverse, ["mfa_index", "mfa_activate_totp", "mfa_add_webauthn"])
    for model in django_admin.site._registry:
        if model._meta.app_label in FOR_SUPERUSERS:
            yield from (address(model), address(model.objects.order_by("pk").last()))
            if model is not TaskResult:
                yield address(model, "add")


def whole_pages(install, rows):
    """Each page that a superuser can open, once, with its HTML."""
    found = {}
    with Staff(install) as client:
        for path in ["/admin/", *(path for _route, path in addresses(rows)), *stock_pages()]:
            response = client.get(path)
            if response.status_code == 200 and b"<html" in response.content:
                found[path.partition("?bot=")[0]] = (path, response.text)
    return dict(found.values())
