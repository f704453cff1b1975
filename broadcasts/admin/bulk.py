"""The confirmation pages of what staff do to many subscribers at once."""

from typing import Any

from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts.admin.forms.base import ExportForm
from broadcasts.admin.forms.subscribers import BulkTagForm
from broadcasts.admin.pages import Response, actor_of, confirm, download, posted
from broadcasts.automations import triggers
from broadcasts.models import AuditEntry, Campaign
from broadcasts.runtime import queues
from broadcasts.runtime.admin_urls import address
from broadcasts.team import edits
from subscribers import exporting, tags, undoing
from subscribers.errors import Refusal
from subscribers.models import Bot, BulkChange, Import, Job, Subscriber, Tag
from subscribers.selection import Selection, selected

_Action = BulkChange.Action
_NAMES_SHOWN = 5


def tag(request: HttpRequest, bot: Bot, selection: Selection, action: _Action) -> Response:
    starting = triggers.started_by_tag(bot) if action == _Action.TAG else []
    form = BulkTagForm(starting=starting, **posted(request))

    def perform() -> Response:
        name = form.cleaned_data["name"]
        if action == _Action.TAG:
            tags.ensure(bot, [name])
        return _start(request, bot, selection, action, tags.find(bot, [name])[0])

    words = {"title": action.label, "button": action.label, "suggestions": bot.tags.all()}
    return _confirm(request, selection, perform, form, **words)


def unsubscribe(request: HttpRequest, bot: Bot, selection: Selection) -> Response:
    return _confirm(
        request,
        selection,
        lambda: _start(request, bot, selection, _Action.UNSUBSCRIBE),
        title=_Action.UNSUBSCRIBE.label,
        button=_Action.UNSUBSCRIBE.label,
        warning=_("Staff cannot undo this. Only their own /start subscribes them again."),
    )


def undo_import(request: HttpRequest, job: Import) -> Response:
    if not undoing.is_possible(job):
        raise Refusal(_("This import has no opt-outs that can still be undone."))
    selection: Selection = {"bot": job.bot_id, "named_by_import": job.pk}
    restored = undoing.restorable(job.pk).values("subscriber").distinct().count()
    figures = {
        "restored": intcomma(restored),
        "kept": intcomma(selected(selection).count() - restored),
    }
    text = _(
        "People whose opt-out or block will be taken back: %(restored)s. People who stay as they "
        "are, because they, staff or another list have said so too, or said otherwise since: "
        "%(kept)s."
    )
    return confirm(
        request,
        job,
        lambda: _start(request, job.bot, selection, _Action.UNDO_IMPORT, detail=str(job)),
        title=_("Undo the opt-outs of %s?") % job,
        text=text % figures,
        warning=_("They will get messages again. Do this only if the file was wrong about them."),
        button=_("Undo the opt-outs"),
    )


def export(request: HttpRequest, bot: Bot, selection: Selection) -> Response:
    form = ExportForm(**posted(request))

    def perform() -> Response:
        actor_of(request).audit(AuditEntry.Action.EXPORT, bot, bot)
        rows = exporting.rows(selected(selection), bot.pk)
        return download(rows, f"{bot.username}-subscribers", form.cleaned_data["file_format"])

    return _confirm(request, selection, perform, form, title=_("Export"), button=_("Download"))


def write(request: HttpRequest, bot: Bot, selection: Selection) -> Response:
    @transaction.atomic
    def perform() -> Response:
        campaign = bot.campaigns.create(
            name=_("A message to selected subscribers"),
            selection=selection,
            created_by=actor_of(request).user,
        )
        edits.record(campaign, {}, actor_of(request))
        return redirect(address(campaign))

    words = {"title": _("Write to them"), "button": _("Write the message")}
    return _confirm(request, selection, perform, back=address(Campaign), **words)


def _confirm(request: HttpRequest, selection: Selection, *args: Any, **words: Any) -> Response:
    count = selected(selection).count()
    names = ", ".join(map(str, selected(selection).order_by("pk")[:_NAMES_SHOWN]))
    if count > _NAMES_SHOWN:
        names += ", …"
    counted = _("Subscribers selected: %s.") % intcomma(count)
    return confirm(request, Subscriber, *args, text=f"{counted} {names}", **words)


@transaction.atomic
def _start(
    request: HttpRequest,
    bot: Bot,
    selection: Selection,
    action: _Action,
    tag: Tag | None = None,
    detail: str = "",
) -> Response:
    actor = actor_of(request)
    job = BulkChange.objects.create(
        bot=bot,
        action=action,
        selection=selection,
        tag=tag,
        state=Job.State.WORKING,
        started_by=actor.user,
    )
    actor.audit(AuditEntry.Action.BULK_CHANGE, bot, job, str(tag or detail))
    queues.publish_on_commit(queues.BULK_CHANGE, job_id=job.pk)
    messages.success(request, _("Started. It goes on in the background."))
    # A group of a report's recipients is no filter of the subscriber list.
    is_filter = not {"ids", "run"} & set(request.GET)
    return redirect(address(Subscriber, **request.GET.dict() if is_filter else {}))
