from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.base import ScopedAdmin
from broadcasts.admin.frame.forms import ANY, FilterForm
from broadcasts.admin.frame.pages import Response, show
from broadcasts.models import AuditEntry
from subscribers import phrases


class AuditFilter(FilterForm):
    action = forms.ChoiceField(
        label=_("Action"), required=False, choices=ANY + AuditEntry.Action.choices
    )
    who = forms.CharField(label=_("Who"), required=False)
    searched = "subject__written"


@admin.register(AuditEntry)
class AuditAdmin(ScopedAdmin):
    filter_form = AuditFilter
    list_display = ["at", "who", "action", "about", "bot", "route"]
    list_select_related = ["bot"]
    ordering = ["-pk"]
    when_empty = _("Whatever staff send, change or export is recorded here.")

    @admin.display(description=_("subject"), ordering="subject")
    def about(self, entry: AuditEntry) -> str:
        return phrases.worded(entry.subject)

    def detail(self, request: HttpRequest, entry: AuditEntry) -> Response:
        detail = phrases.worded(entry.detail)
        as_written = entry.detail if detail != entry.detail else ""
        entry.subject = phrases.worded(entry.subject)  # for the heading and the breadcrumbs
        return show(request, "audit_entry", entry, detail=detail, as_written=as_written)
