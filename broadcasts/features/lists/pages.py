"""Uploading a campaign's list, and reading what becomes of each of its rows."""

from contextlib import suppress

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from broadcasts.admin import previews
from broadcasts.admin.frame.forms import ExportForm
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    download,
    ids_in_query,
    page,
    posted,
)
from broadcasts.campaigns import recipient_lists
from broadcasts.campaigns.recipient_lists import CHANGE, READ
from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.features.lists.forms import MatchForm, UploadForm
from broadcasts.lists import accounting, checks, exports, matching
from broadcasts.lists.accounting import Account
from broadcasts.models import AuditEntry, Campaign, RecipientList, Run, Version
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers import phrases
from subscribers.errors import Refusal

_PER_PAGE = 50


@page(CHANGE)
def upload_list(request: HttpRequest, campaign: Campaign) -> Response:
    recipient_lists.check_possible(campaign)
    form = UploadForm(**posted(request))

    def perform() -> Response:
        file, actor = form.cleaned_data["file"], actor_of(request)
        recipient_lists.upload(campaign, file.file, file.name, form.choices(), actor, True)
        return redirect(address(campaign, "list_rows"))

    title = _("Send to a list")
    return confirm(
        request, campaign, perform, form, "lists/upload", title=title, button=_("Upload")
    )


@page(CHANGE)
def remove_list(request: HttpRequest, campaign: Campaign) -> Response:
    def perform() -> Response:
        recipient_lists.remove(campaign, actor_of(request))
        return redirect(address(campaign))

    audience = versions.audience_of(campaign)
    audience.pop("list", None)
    warning = _("The campaign is then for: %s.") % audience_wording.brief(
        audience, bot_id=campaign.bot_id
    )
    words = {"title": _("Send without a list?"), "button": _("Remove the list")}
    return confirm(request, campaign, perform, warning=warning, **words)


@page("broadcasts.view_campaign")
def list_rows(request: HttpRequest, campaign: Campaign) -> Response:
    listed, version = _asked(request, campaign)
    is_open = listed == campaign.recipient_list and not listed.run_id and listed.totals is None
    form = MatchForm(listed=listed, **posted(request))

    def perform() -> Response:
        if recipient_lists.match_anew(listed, form.choices(), actor_of(request)) != listed:
            messages.success(request, _("The list has been matched anew."))
        return redirect(address(campaign, "list_rows"))

    def context() -> dict[str, object]:
        account, group = _account(listed, version), request.GET.get("group", "")
        naming = checks.naming(version) if version else {"list": listed.pk}
        shown = Paginator(exports.lines_in(account, group), _PER_PAGE).get_page(
            request.GET.get("page")
        )
        rows = exports.entries(account, shown) if request.user.has_perm(READ) else ()
        tools = [
            Tool(_("Export these"), address(campaign, "export_list", group=group, **naming), READ)
        ]
        if listed == campaign.recipient_list:
            tools.append(Tool(_("Upload another"), address(campaign, "upload_list"), CHANGE))
        return {
            "listed": listed,
            "may_match": is_open and request.user.has_perm(CHANGE),
            "problem": _problem(listed, version) if is_open else "",
            "warnings": checks.warnings(listed, Message.of(version)) if version and is_open else (),
            "figures": account.figures,
            "rows_address": address(campaign, "list_rows", **naming),
            "group": group,
            "page": shown,
            "rows": [(row, [row.data.get(name, "") for name in listed.headings]) for row in rows],
            "tools": allowed(request, tools),
            "back": address(listed.run or campaign),
        }

    return confirm(request, campaign, perform, form, "lists/rows", context, title=listed.file_name)


@page(READ, only_reads=True)
def list_preview(request: HttpRequest, campaign: Campaign) -> Response:
    _listed, version = _asked(request, campaign)
    if not version:
        raise Http404
    step = previews.RowStep(version, max([1, *ids_in_query(request, "row")]))
    return render(request, "telecast/parts/row_preview.html", {"step": step})


@page(READ)
def export_list(request: HttpRequest, campaign: Campaign) -> Response:
    (listed, version), form = _asked(request, campaign), ExportForm(**posted(request))

    def perform() -> Response:
        actor_of(request).audit(AuditEntry.Action.EXPORT, campaign.bot, campaign, str(listed))
        rows = exports.table(_account(listed, version), request.GET.get("group", ""))
        return download(rows, f"list-{listed.pk}", form.cleaned_data["file_format"])

    return confirm(request, campaign, perform, form, title=_("Export"), button=_("Download"))


def run_card(run: Run) -> dict[str, object]:
    if run.parent_id or not (listed := checks.list_of(run.version)):
        return {}
    return {
        "listed": listed,
        "list_figures": accounting.stored_figures(listed),
        "rows_address": address(run.campaign, "list_rows", list=listed.pk),
    }


def _asked(request: HttpRequest, campaign: Campaign) -> tuple[RecipientList, Version | None]:
    """The list, and the version against which its rows are judged, unless the draft has a fault."""
    listed = campaign.recipient_list
    if ids := ids_in_query(request, "list"):
        listed = get_object_or_404(campaign.lists, pk=ids[0])
    if not listed:
        raise Refusal(phrases.gettext("The campaign has no list."))
    if ids := ids_in_query(request, "version"):
        return listed, get_object_or_404(campaign.versions, pk=ids[0], audience__list=listed.pk)
    if listed.run:
        return listed, listed.run.version
    if listed == campaign.recipient_list:
        with suppress(Refusal):
            return listed, versions.draft(campaign)
    return listed, None


def _account(listed: RecipientList, version: Version | None) -> Account:
    found = version and checks.account_of(version)
    return found or accounting.of(listed, versions.audience_of(listed.campaign), None)


def _problem(listed: RecipientList, version: Version | None) -> str:
    try:
        if version:
            checks.require_usable(version)
        else:
            matching.check(listed)
    except Refusal as problem:
        return str(problem)
    return ""
