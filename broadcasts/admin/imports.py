from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import bulk
from broadcasts.admin.forms.imports import MappingForm, UploadForm, plan_of
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.pages import Response, actor_of, confirm, download, page, posted, show
from broadcasts.models import AuditEntry
from broadcasts.monitoring import workers
from broadcasts.runtime import queues
from broadcasts.runtime.admin_urls import address
from subscribers import import_undo
from subscribers.errors import Refusal
from subscribers.importing import background, findings, tables
from subscribers.models import Bot, Import, Job

_ADD, _VIEW = "subscribers.add_import", "subscribers.view_import"
_FORM_OVERHEAD_BYTES = 10_000


@admin.register(Import)
class ImportAdmin(EditableAdmin):
    add_label = _("Import a file")
    can_delete = False
    list_display = ["file_name", "badge", "bot", "started_by", "created_at"]
    list_select_related = ["bot", "started_by"]
    when_empty = _("Bring a list over from another tool. You see a dry run before it is stored.")

    @admin.display(description=_("State"))
    def badge(self, job: Import) -> str:
        return badge(job.state, job.get_state_display())

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        tables.check_size(int(request.META.get("CONTENT_LENGTH") or 0) - _FORM_OVERHEAD_BYTES)
        form = UploadForm(instance=Import(bot=bot), actor=actor_of(request), **posted(request))
        return confirm(
            request,
            Import,
            lambda: redirect(address(form.save(), "mapping")),
            form,
            title=_("Import subscribers for %s") % bot,
            text=_("Nothing is stored until you have seen the columns and a dry run."),
            button=_("Continue"),
        )

    def detail(self, request: HttpRequest, job: Import) -> Response:
        context = {
            "job": job,
            "report": findings.Report(job),
            "plan": plan_of(job),
            "can_be_undone": import_undo.is_possible(job),
            "rejected": job.rejected_rows.all()[:10],
            "no_worker": job.busy and workers.none_running(),
        }
        if request.headers.get("HX-Request"):
            return render(request, "telecast/parts/import.html", context)
        return show(request, "import", job, **context)

    @page(_ADD)
    def mapping(self, request: HttpRequest, job: Import) -> Response:
        if job.was_confirmed or job.busy:
            raise Refusal(_("This import has started, so its columns cannot change."))
        form = MappingForm(job=job, **posted(request))

        def perform() -> Response:
            background.check(job, form.roles(), form.choices())
            queues.publish(queues.IMPORT, job_id=job.pk)
            return redirect(address(job))

        return confirm(request, job, perform, form, "import_mapping", title=_("Check the columns"))

    @page(_ADD, post_only=True)
    @transaction.atomic
    def start(self, request: HttpRequest, job: Import) -> Response:
        # Read again under the lock, so that a double click is recorded once.
        job = Import.objects.select_for_update(no_key=True).get(pk=job.pk)
        if request.POST.get("plan") not in (None, plan_of(job)):
            raise Refusal(
                _("How the file is read has changed since. Look at it again, then start.")
            )
        if job.state == Job.State.CHECKED:
            background.confirm(job)
            actor_of(request).audit(AuditEntry.Action.IMPORT, job.bot, job)
            queues.publish_on_commit(queues.IMPORT, job_id=job.pk)
        return redirect(address(job))

    @page(_VIEW)
    def rejected(self, request: HttpRequest, job: Import) -> Response:
        return download(findings.rejected_rows(job), f"import-{job.pk}-rejected", "csv")

    @page("subscribers.undo_import")
    def undo(self, request: HttpRequest, job: Import) -> Response:
        return bulk.undo_import(request, job)
