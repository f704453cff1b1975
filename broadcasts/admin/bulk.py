"""The confirmation pages of what staff do to many subscribers at once."""

from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect

from broadcasts.admin.forms.subscribers import BulkForm, BulkTagForm
from broadcasts.admin.frame.forms import ExportForm
from broadcasts.admin.frame.pages import Response, actor_of, confirm, download, posted
from broadcasts.campaigns import defaults
from broadcasts.models import AuditEntry, Automation, Campaign
from broadcasts.runtime import queues
from broadcasts.runtime.admin_urls import address
from subscribers import import_undo, list_export, tags
from subscribers.audiences import Selection
from subscribers.errors import Refusal
from subscribers.models import Bot, BulkChange, Import, Job, Subscriber, Tag
from subscribers.phrases import gettext as _
from subscribers.selection import selected

_Action = BulkChange.Action
_NAMES_SHOWN = 5


def tag(request: HttpRequest, bot: Bot, selection: Selection, action: _Action) -> Response:
    by_tag = Automation.objects.filter(bot=bot, active=True, kind=Automation.Kind.TAG)
    starting = by_tag.select_related("tag").order_by("pk") if action == _Action.TAG else []
    form = BulkTagForm(selected(selection), starting=starting, **posted(request))

    def perform() -> Response:
        name = form.cleaned_data["name"]
        if action == _Action.TAG:
            tags.ensure(bot, [name])
        return _start(request, bot, selection, form, action, tags.find(bot, [name])[0])

    words = {"title": action.label, "button": action.label, "suggestions": bot.tags.all()}
    return confirm(request, Subscriber, perform, form, text=_counted_in_words(form), **words)


def unsubscribe(request: HttpRequest, bot: Bot, selection: Selection) -> Response:
    form = BulkForm(selected(selection), **posted(request))
    return confirm(
        request,
        Subscriber,
        lambda: _start(request, bot, selection, form, _Action.UNSUBSCRIBE),
        form,
        text=_counted_in_words(form),
        title=_Action.UNSUBSCRIBE.label,
        button=_Action.UNSUBSCRIBE.label,
        warning=_("Staff cannot undo this. Only their own /start subscribes them again."),
    )


def undo_import(request: HttpRequest, job: Import) -> Response:
    if not import_undo.is_possible(job):
        raise Refusal(_("This import has no opt-outs that can still be undone."))
    selection: Selection = {"bot": job.bot_id, "named_by_import": job.pk}
    restorable = Subscriber.objects.filter(
        pk__in=import_undo.restorable(job.pk).values("subscriber")
    )
    form = BulkForm(restorable, **posted(request))
    restored = len(form.ids())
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
        lambda: _start(request, job.bot, selection, form, _Action.UNDO_IMPORT, detail=str(job)),
        form,
        title=_("Undo the opt-outs of %s?") % job,
        text=text % figures,
        warning=_("They will get messages again. Do this only if the file was wrong about them."),
        button=_("Undo the opt-outs"),
    )


def export(request: HttpRequest, bot: Bot, selection: Selection) -> Response:
    form = ExportForm(**posted(request))

    def perform() -> Response:
        actor_of(request).audit(AuditEntry.Action.EXPORT, bot, bot)
        rows = list_export.rows(selected(selection), bot.pk)
        return download(rows, f"{bot.username}-subscribers", form.cleaned_data["file_format"])

    return _confirm(request, selection, perform, form, title=_("Export"), button=_("Download"))


def write(request: HttpRequest, bot: Bot, selection: Selection) -> Response:
    def perform() -> Response:
        name = _("A message to selected subscribers")
        campaign = defaults.create_campaign(bot, actor_of(request), name=name, selection=selection)
        return redirect(address(campaign))

    words = {"title": _("Write to them"), "button": _("Write the message")}
    return _confirm(request, selection, perform, back=address(Campaign), **words)


def _confirm(request: HttpRequest, selection: Selection, *args: Any, **words: Any) -> Response:
    people = selected(selection).order_by("pk")
    text = _in_words(people.count(), people[:_NAMES_SHOWN])
    return confirm(request, Subscriber, *args, text=text, **words)


def _counted_in_words(form: BulkForm) -> str:
    ids = form.ids()
    return _in_words(len(ids), Subscriber.objects.filter(pk__in=ids[:_NAMES_SHOWN]).order_by("pk"))


def _in_words(count: int, first: Iterable[Subscriber]) -> str:
    names = ", ".join(map(str, first)) + (", …" if count > _NAMES_SHOWN else "")
    return _("Subscribers selected: %s.") % intcomma(count) + f" {names}"


@transaction.atomic
def _start(
    request: HttpRequest,
    bot: Bot,
    selection: Selection,
    form: BulkForm,
    action: _Action,
    tag: Tag | None = None,
    detail: str = "",
) -> Response:
    actor = actor_of(request)
    job = BulkChange.objects.create(
        bot=bot,
        action=action,
        selection=selection,
        counted=form.packed,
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
