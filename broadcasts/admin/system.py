"""Celery's own tables. Their stock pages let a mere viewer run tasks, so they are restricted."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Field, Model, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy
from django_celery_beat import admin as beat_admin
from django_celery_beat import models as beat
from django_celery_results import admin as results_admin
from django_celery_results import models as results
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from broadcasts.admin.frame import navigation
from broadcasts.admin.frame.forms import ZoneField, ZoneSelect
from broadcasts.admin.frame.pages import actor_of
from broadcasts.admin.frame.stock import ForSuperusers, StockAdmin
from broadcasts.models import AuditEntry, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import beat_rows, earlier_runs, firing
from broadcasts.team import changes, descriptions
from subscribers.phrases import gettext as _


class _Listed:
    """The lists share one tab of the menu, so each links to the others."""

    list_before_template = "telecast/parts/system_lists.html"

    def lists(self) -> list[tuple[str, str]]:
        return [(title, address(model)) for model, title in navigation.system_lists().items()]


class _BeatAdmin(_Listed, StockAdmin):
    list_display = ["rule"]

    @admin.display(description=gettext_lazy("When"))
    def rule(self, row: Model) -> str:
        return beat_rows.in_words(row)

    def formfield_for_dbfield(
        self, db_field: Field, request: HttpRequest, **kwargs: object
    ) -> forms.Field | None:
        if db_field.name != "timezone":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        widget = ZoneSelect(UnfoldAdminSelectWidget().attrs)
        return ZoneField(label=_("Time zone"), initial=db_field.default, widget=widget)

    def save_model(self, request: HttpRequest, obj: Model, form: ModelForm, change: bool) -> None:
        stored = type(obj)._default_manager.filter(pk=obj.pk).first()
        super().save_model(request, obj, form, change)
        changed = changes.between(_describe(stored) if stored else {}, _describe(obj), type(obj))
        actor_of(request).audit(AuditEntry.Action.SCHEDULE, None, obj, changes.in_words(changed))

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for row in queryset:
            actor_of(request).audit(AuditEntry.Action.SCHEDULE, None, row, _("Deleted"))
        return super().log_deletions(request, queryset)


def _describe(row: Model) -> descriptions.Parts:
    names = [field.name for field in row._meta.fields if field.editable and not field.primary_key]
    return {name: descriptions.value(getattr(row, name)) for name in names}


class _TaskSelect(UnfoldAdminSelectWidget, beat_admin.TaskSelectWidget):
    pass


class _PeriodicTaskForm(beat_admin.PeriodicTaskForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["task"].widget = UnfoldAdminTextInputWidget()
        self.fields["regtask"].widget = _TaskSelect()
        for kind in self.fields.keys() & {"interval", "crontab", "clocked"}:
            self.fields[kind].label_from_instance = beat_rows.in_words


# Headings and breadcrumbs show a row as its text, to which beat adds the rule as cron.
beat.PeriodicTask.__str__ = lambda task: task.name
_RULE_ROWS = [beat.CrontabSchedule, beat.IntervalSchedule, beat.ClockedSchedule]
admin.site.unregister([beat.PeriodicTask, beat.SolarSchedule, *_RULE_ROWS])
admin.site.unregister([results.TaskResult, results.GroupResult])
admin.site.register(_RULE_ROWS, _BeatAdmin)


@admin.register(beat.PeriodicTask)
class PeriodicTaskAdmin(beat_admin.PeriodicTaskAdmin, _BeatAdmin):
    form = _PeriodicTaskForm
    list_display = ["name", "description", "rule", "enabled", "last_run_at"]

    @admin.display(description=gettext_lazy("When"))
    def crontab_translation(self, task: beat.PeriodicTask) -> str:
        """Beat's own words take the hours "3-3" for a whole hour."""
        return self.rule(task) if task.pk else ""

    def get_queryset(self, request: HttpRequest) -> QuerySet[beat.PeriodicTask]:
        return super().get_queryset(request).select_related("telecast_schedule")

    def message_user(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        """Every way of enabling a task ends here, and `firing` switches some off again."""
        super().message_user(request, *args, **kwargs)
        for schedule in Schedule.objects.filter(paused=True, periodic_task__enabled=True):
            firing.fire(schedule.pk)
            schedule.refresh_from_db()
            if schedule.paused:
                messages.error(request, f"{schedule.campaign}: {earlier_runs.why_off(schedule)}")


@admin.register(results.TaskResult)
class TaskResultAdmin(_Listed, results_admin.TaskResultAdmin, ForSuperusers, ModelAdmin):
    def has_add_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    has_change_permission = has_add_permission
