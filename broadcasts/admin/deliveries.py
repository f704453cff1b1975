import json
from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Case, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import bulk, previews
from broadcasts.admin.forms.deliveries import DeliveryFilter
from broadcasts.admin.frame.base import ScopedAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import ExportForm
from broadcasts.admin.frame.lists import FirstPages, Pages
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    confirm,
    download,
    page,
    posted,
    show,
)
from broadcasts.campaigns import runs
from broadcasts.composing.message import Message
from broadcasts.models import (
    AuditEntry,
    Delivery,
    Run,
)
from broadcasts.reporting import advice, confidentiality
from broadcasts.reporting.recipient_export import recipient_rows, with_rest_of_list
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers import selection
from subscribers.models import BulkChange

_TAG, _EXPORT = "subscribers.change_subscriber", "subscribers.export_subscriber"


@admin.register(Delivery)
class DeliveryAdmin(ScopedAdmin):
    bot_path = "run__bot"
    filter_form = DeliveryFilter
    list_before_template = "telecast/parts/delivery_list_header.html"
    list_display = ["recipient", "username", "chat_id", "badge", "why", "at", "run"]
    list_select_related = ()
    sortable_by = ()
    when_empty = _("Each recipient of each run gets a row here. Send a campaign first.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        # Not joined: on millions of rows a join would outweigh finding the page.
        return (
            super()
            .get_queryset(request)
            .prefetch_related(
                "subscriber", "run__bot", "run__campaign", "run__children", "run__version"
            )
        )

    def get_ordering(self, request: HttpRequest) -> list[Case | str]:
        search = request.GET.get("q", "").strip()
        return [selection.inexactness(search, "subscriber__"), "-pk"] if search else ["-pk"]

    def get_paginator(self, request: HttpRequest, rows: Any, per_page: int, **kwargs: Any) -> Pages:
        return (Pages if request.GET.get("run") else FirstPages)(rows, per_page)

    @admin.display(description=_("Recipient"))
    def recipient(self, delivery: Delivery) -> str:
        return str(delivery)

    @admin.display(description=_("Username"))
    def username(self, delivery: Delivery) -> str | None:
        person = delivery.subscriber
        return f"@{person.username}" if person and person.username else None

    @admin.display(description=_("State"))
    def badge(self, delivery: Delivery) -> str:
        return badge(delivery.shown_state, delivery.state_label)

    @admin.display(description=_("Reason"))
    def why(self, delivery: Delivery) -> str | None:
        if number := delivery.stopped_at:
            stop = _("Stopped at part %d") % number
            return f"{delivery.get_reason_display()} · {stop}"
        return delivery.get_reason_display() or None

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        form, query = self.filters(request), request.GET.dict()
        if form.is_valid() and (campaign := form.cleaned_data["direct"]):
            yield Tool(_("Back to the report"), address(campaign, "direct"), "broadcasts.view_run")
        if form.is_valid() and (step := form.cleaned_data["step"]) and not step.automation.deleted:
            back = address(step.automation)
            yield Tool(_("Back to the automation"), back, "broadcasts.view_automation")
        if not (form.is_valid() and (run := form.cleaned_data["run"])):
            return
        yield Tool(_("Back to the report"), address(run), "broadcasts.view_run")
        # In order, or PostgreSQL would read the ledger from its start until it met the run.
        if run.cleaned or not form.narrow(Delivery.objects.all()).first():
            return
        chosen, reason = form.chosen, form.cleaned_data["reason"]
        # A retry takes a run's failed rows by their reason, and knows no other filter.
        is_group = chosen.keys() <= {"run", "bot", "state", "reason"} and "arm" not in query
        if (
            is_group
            and chosen.get("state") == Delivery.State.FAILED
            and runs.can_retry(run, reason)
        ):
            retry = address(run, "retry", reason=reason)
            yield Tool(_("Retry these"), retry, "broadcasts.control_run", posts=True)
        if chosen.keys() - {"bot"} == {"run", "group"} and not run.parent_id:
            write = address(run, "follow_up", group=chosen["group"])
            yield Tool(_("Write to them"), write, "broadcasts.add_campaign")
        yield Tool(_("Tag these"), address(Delivery, "tag", **query), _TAG)
        yield Tool(_("Export these"), address(Delivery, "export", **query), _EXPORT)

    def detail(self, request: HttpRequest, delivery: Delivery) -> Response:
        run, version = delivery.run, delivery.version
        context: dict[str, object] = {"advice": advice.for_delivery(delivery)}
        context["audience"] = audience_wording.brief_of(run.version)
        if confidentiality.conceal(delivery, actor_of(request)):
            context["is_concealed"] = True
        elif delivery.direct_id:
            data = delivery.direct.data
            context["data"] = data and json.dumps(data, ensure_ascii=False, indent=2)
            context["sent_text"] = previews.as_html(delivery.latest_text)
        elif version and delivery.subscriber and run.kind != Run.Kind.RECALL:
            message, reader = Message.of(version), delivery.subscriber
            context["previews"] = [
                previews.of_delivery(delivery, message, reader, actor_of(request))
            ]
        return show(request, "delivery", delivery, **context)

    @page(_TAG, of_object=False)
    def tag(self, request: HttpRequest) -> Response:
        form = self.filters(request)
        return bulk.tag(request, form.chosen_run().bot, form.selection(), BulkChange.Action.TAG)

    @page(_EXPORT, of_object=False)
    def export(self, request: HttpRequest) -> Response:
        filters, form = self.filters(request), ExportForm(**posted(request))
        run = filters.chosen_run()

        def perform() -> Response:
            actor_of(request).audit(AuditEntry.Action.EXPORT, run.bot, run)
            chosen = filters.narrow(Delivery.objects.all())
            rows = recipient_rows(chosen, timezone.get_current_timezone(), actor_of(request))
            if not filters.chosen.keys() - {"run", "bot"}:
                rows = with_rest_of_list(rows, run, actor_of(request))
            return download(rows, f"run-{run.pk}", form.cleaned_data["file_format"])

        return confirm(request, run, perform, form, title=_("Export"), button=_("Download"))
