from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from broadcasts.admin import admission, bulk, connect_links, previews
from broadcasts.admin.forms.admission import EraseForm
from broadcasts.admin.forms.subscribers import SubscriberFilter, SubscriberForm
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.base import EditableAdmin, for_one_bot, list_action
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.pages import Page, Response, Tool, actor_of, confirm, page, posted
from broadcasts.bot.admission_decisions import ADMIT, BAN, ban, count
from broadcasts.campaigns import amendments
from broadcasts.maintenance import person_erasure
from broadcasts.reporting import confidentiality
from broadcasts.runtime.admin_urls import address
from subscribers import clock, consent, languages
from subscribers.labels import Label
from subscribers.models import Admission, BulkChange, Channel, Import, Job, Subscriber

_VIEW, _CHANGE = "subscribers.view_subscriber", "subscribers.change_subscriber"
_EXPORT, _ERASE = "subscribers.export_subscriber", "subscribers.erase_subscriber"
_WRITE, _CONNECT = "broadcasts.add_campaign", "subscribers.add_subscriber"


def _leads_to(name: str, label: Label, permission: str) -> Any:
    """An action that passes the selection on to the page of that name."""

    def action(model_admin: Any, request: HttpRequest, rows: QuerySet[Subscriber]) -> Response:
        query = request.GET.dict()
        if request.POST.get("select_across") != "1":
            query = {"ids": ",".join(map(str, rows.values_list("pk", flat=True)))}
        return redirect(address(Subscriber, name, **query))

    action.__name__ = f"{name}_selected"
    return list_action(label, permission)(action)


@admin.register(Subscriber)
class SubscriberAdmin(EditableAdmin):
    form = SubscriberForm
    filter_form = SubscriberFilter
    edit_template = "subscriber"
    list_before_template = "telecast/parts/subscriber_list_header.html"
    add_label = ""
    can_delete = False
    list_display = ["name", "username", "chat_id", "state", "tag_names", "language_name", "bot"]
    list_select_related = ["bot"]
    ordering = ["-pk"]
    sortable_by = ()
    actions = [
        _leads_to("write", _("Write to them"), _WRITE),
        _leads_to("tag", BulkChange.Action.TAG.label, _CHANGE),
        _leads_to("untag", BulkChange.Action.UNTAG.label, _CHANGE),
        _leads_to("unsubscribe", BulkChange.Action.UNSUBSCRIBE.label, _CHANGE),
        _leads_to("accept", admission.ACCEPT.label, ADMIT),
        _leads_to("decline", admission.DECLINE.label, ADMIT),
        _leads_to("ban", admission.BAN.label, BAN),
        _leads_to("export", _("Export"), _EXPORT),
    ]
    when_empty = _("Import a list that you have, or switch a bot's updates on so people can join.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Subscriber]:
        return super().get_queryset(request).prefetch_related("tags")

    def routes(self) -> dict[str, tuple[Callable[..., Response], Page]]:
        """People subscribe through the bot themselves, or are imported."""
        return {name: route for name, route in super().routes().items() if name != "add"}

    def detail(self, request: HttpRequest, subscriber: Subscriber) -> Response:
        if subscriber.chat_id < 0:
            return redirect(address(Channel(pk=subscriber.pk)))
        return super().detail(request, subscriber)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions = super().get_actions(request)
        if not count(actor_of(request).bots(), Admission.WAITING):
            actions.pop("accept_selected", None)
            actions.pop("decline_selected", None)
        return actions

    @admin.display(description=pgettext_lazy("a person", "Name"))
    def name(self, subscriber: Subscriber) -> str:
        return str(subscriber)

    @admin.display(description=_("Status"))
    def state(self, subscriber: Subscriber) -> str:
        return badge(subscriber.status, subscriber.status_label)

    @admin.display(description=_("Tags"))
    def tag_names(self, subscriber: Subscriber) -> str:
        return ", ".join(map(str, subscriber.tags.all()))

    @admin.display(description=_("Language"))
    def language_name(self, subscriber: Subscriber) -> str:
        return languages.name(subscriber.language)

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        if request.GET.get("status") != Admission.WAITING:
            yield from admission.reminders(actor_of(request))
        yield Tool(_("Import"), address(Import, "add"), "subscribers.add_import")
        yield Tool(_("Connect links"), address(Subscriber, "connect"), _CONNECT)
        yield Tool(_("Export"), address(Subscriber, "export", **request.GET.dict()), _EXPORT)

    def tools(self, request: HttpRequest, subscriber: Subscriber) -> Iterator[Tool]:
        if subscriber.subscribed:
            yield Tool(_("Write to them"), address(Subscriber, "write", ids=subscriber.pk), _WRITE)
            leave = address(Subscriber, "unsubscribe", ids=subscriber.pk)
            yield Tool(_("Unsubscribe"), leave, _CHANGE)
        yield from additions.tools(subscriber)
        yield from admission.tools_for(subscriber)
        yield Tool(_("Erase"), address(subscriber, "erase"), _ERASE)

    def context(self, request: HttpRequest, subscriber: Subscriber) -> dict[str, object]:
        events = consent.history(subscriber)
        deliveries = subscriber.deliveries.select_related("run__bot", "run__campaign").order_by(
            "-pk"
        )
        latest = list(deliveries.prefetch_related("run__children", "run__version")[:50])
        for delivery in latest:
            confidentiality.conceal(delivery, actor_of(request))
        return {
            "events": events.select_related("staff").order_by("-at", "-pk")[:100],
            "deliveries": [(row, previews.as_html(row.latest_text)) for row in latest],
            **additions.cards(subscriber, "subscriber_cards"),
            "activity": subscriber.activity.order_by("-at", "-pk")[:50],
        }

    @page(_ERASE)
    def erase(self, request: HttpRequest, subscriber: Subscriber) -> Response:
        form, is_banned = EraseForm(**posted(request)), subscriber.admission == Admission.BANNED
        if is_banned or not request.user.has_perm(BAN):
            del form.fields["ban"]

        def perform() -> Response:
            if form.cleaned_data.get("ban"):
                ban(subscriber, actor_of(request))
            person_erasure.erase(subscriber, actor_of(request))
            messages.success(request, _("The subscriber was erased"))
            return redirect(address(Subscriber))

        warning = _(
            "This removes their name, id and history for good. Reports keep their totals. "
            "No import can bring them back, only their own /start. "
            "Files that were uploaded for this bot's imports are deleted too."
        )
        if pending := ", ".join(f"“{run}”" for run in amendments.pending_for(subscriber)):
            unreached = _(
                "A recall or correction has not reached their chat yet: %s. If you erase them "
                "first, the old message stays there for good. Let it finish, or retry it."
            )
            warning = format_lazy("{} {}", unreached % pending, warning)
        words = {"title": _("Erase %s?") % subscriber, "warning": warning, "button": _("Erase")}
        if is_banned:
            words["text"] = _("The ban stays. To lift it later, you will need their chat id.")
        return confirm(request, subscriber, perform, form, **words)

    @page(ADMIT, of_object=False)
    def accept(self, request: HttpRequest) -> Response:
        return self._decide(request, admission.ACCEPT)

    @page(ADMIT, of_object=False)
    def decline(self, request: HttpRequest) -> Response:
        return self._decide(request, admission.DECLINE)

    @page(BAN, of_object=False)
    def ban(self, request: HttpRequest) -> Response:
        return self._decide(request, admission.BAN)

    @page(BAN, of_object=False)
    def lift_ban(self, request: HttpRequest) -> Response:
        return self._decide(request, admission.LIFT_BAN)

    @page(_WRITE, of_object=False)
    def write(self, request: HttpRequest) -> Response:
        return bulk.write(request, *self.filters(request).of_one_bot())

    @page(_CHANGE, of_object=False)
    def tag(self, request: HttpRequest) -> Response:
        bot, selection = self.filters(request).of_one_bot()
        return bulk.tag(request, bot, selection, BulkChange.Action.TAG)

    @page(_CHANGE, of_object=False)
    def untag(self, request: HttpRequest) -> Response:
        bot, selection = self.filters(request).of_one_bot()
        return bulk.tag(request, bot, selection, BulkChange.Action.UNTAG)

    @page(_CHANGE, of_object=False)
    def unsubscribe(self, request: HttpRequest) -> Response:
        return bulk.unsubscribe(request, *self.filters(request).of_one_bot())

    @page(_CONNECT, of_object=False)
    def connect(self, request: HttpRequest) -> Response:
        return for_one_bot(request, Subscriber, lambda bot: connect_links.make(request, bot))

    @page(_ERASE, of_object=False)
    def erase_id(self, request: HttpRequest) -> Response:
        return for_one_bot(request, Subscriber, lambda bot: connect_links.erase_id(request, bot))

    @page(_EXPORT, of_object=False)
    def export(self, request: HttpRequest) -> Response:
        return bulk.export(request, *self.filters(request).of_one_bot())

    @page(_VIEW, of_object=False)
    def changes(self, request: HttpRequest) -> Response:
        is_recent = Q(state__in=Job.BUSY) | Q(created_at__gt=clock.now() - timedelta(minutes=10))
        jobs = BulkChange.objects.filter(is_recent, bot__in=actor_of(request).bots())
        latest = list(jobs.select_related("tag").order_by("-pk")[:3])
        context = {"jobs": latest, "busy": any(job.busy for job in latest)}
        return render(request, "telecast/parts/bulk_changes.html", context)

    def _decide(self, request: HttpRequest, decision: admission.Decision) -> Response:
        bot, selection = self.filters(request).of_one_bot()
        return admission.decide(request, bot, selection, decision)
