from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.core.files.storage import default_storage
from django.db.models import Max, QuerySet
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_list_or_404, get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from broadcasts import campaigns
from broadcasts.admin import composer, previews, starting
from broadcasts.admin.base import EditableAdmin, list_action
from broadcasts.admin.forms.campaigns import CampaignFilter, CampaignForm, DuplicateForm
from broadcasts.admin.pages import (
    Response,
    Tool,
    actor_of,
    bot_in_query,
    confirm,
    ids_in_query,
    page,
    posted,
    user_of,
)
from broadcasts.bot import staff_chats
from broadcasts.botapi.outcomes import Verdict
from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.maintenance import references
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.reporting import trend
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import outlook
from broadcasts.sending import single
from broadcasts.team import approvals
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Subscriber

_VIEW, _ADD = "broadcasts.view_campaign", "broadcasts.add_campaign"
_CHANGE, _SEND = "broadcasts.change_campaign", "broadcasts.send_campaign"


@admin.register(Campaign)
class CampaignAdmin(EditableAdmin):
    form = CampaignForm
    filter_form = CampaignFilter
    edit_template = "campaign"
    list_display = ["name", "bot", "last_sent", "updated_at"]
    list_select_related = ["bot"]
    ordering = ["-updated_at"]
    actions = ["send_selected", "archive_selected"]
    add_label = _("Write a campaign")
    when_empty = _("A campaign is a message and whom it is for. Write your first one.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Campaign]:
        return super().get_queryset(request).annotate(last_sent=Max("runs__started_at"))

    @admin.display(description=_("Last sent"), ordering="last_sent")
    def last_sent(self, campaign: Any) -> Any:
        return campaign.last_sent

    @list_action(_("Send selected campaigns"), _SEND)
    def send_selected(self, request: HttpRequest, rows: QuerySet[Campaign]) -> Response:
        return redirect(address(Campaign, "send", ids=",".join(str(row.pk) for row in rows)))

    @list_action(_("Archive selected campaigns"), _CHANGE)
    def archive_selected(self, request: HttpRequest, rows: QuerySet[Campaign]) -> None:
        for campaign in rows:
            try:
                campaigns.set_archived(campaign, True, actor_of(request))
            except Refusal as problem:
                messages.error(request, str(problem))

    def tools(self, request: HttpRequest, campaign: Campaign) -> Iterator[Tool]:
        if _run_to_correct(request, campaign):
            return
        if not campaign.archived:
            yield Tool(_("Send…"), address(Campaign, "send", ids=campaign.pk), _SEND, primary=True)
            plan = address(Schedule, "add", campaign=campaign.pk)
            yield Tool(_("Schedule…"), plan, "broadcasts.add_schedule")
        yield Tool(_("Duplicate"), address(campaign, "duplicate"), _ADD)
        label = _("Take out of the archive") if campaign.archived else _("Archive")
        archive = address(campaign, "archive", archived=int(not campaign.archived))
        yield Tool(label, archive, _CHANGE, posts=True)

    def context(self, request: HttpRequest, campaign: Campaign) -> dict[str, object]:
        context: dict[str, object] = {"bot": campaign.bot}
        if not campaign.pk:
            return context
        try:
            draft = versions.draft(campaign)
        except Refusal as problem:
            context["problem"] = problem
        else:
            context["approval"] = approvals.of(draft).first()
            context["not_approvable"] = approvals.why_not_approvable(draft)
            if campaign.published and outlook.in_use(campaign, clock.now()):
                context["unpublished"] = draft.digest != campaign.published.digest
        return context | {
            "trend": trend.of(campaign),
            "correcting": _run_to_correct(request, campaign),
        }

    def store(self, request: HttpRequest, form: CampaignForm) -> None:
        super().store(request, form)
        if "_test" in request.POST:
            self._test(request, form.instance)

    def after_saving(self, request: HttpRequest, campaign: Campaign) -> str:
        if "_send" in request.POST:
            return address(Campaign, "send", ids=campaign.pk)
        if "_test" in request.POST and not _own_chat(request, campaign):
            return address(campaign.bot, "link_chat", campaign=campaign.pk)
        if run := _run_to_correct(request, campaign):
            is_test = "_test" in request.POST
            return address(campaign, correct=run.pk) if is_test else address(run, "correct")
        return address(campaign)

    def _test(self, request: HttpRequest, campaign: Campaign) -> None:
        if not (chat_id := _own_chat(request, campaign)):
            messages.info(request, _("A test goes to your own chat with the bot: link it first."))
            return
        try:
            message = Message.of(versions.draft(campaign))
            variant = message.variant_for(request.POST.get("variant", ""))
            reader = composer.chosen_reader(request, campaign)
            reader = reader or Subscriber(chat_id=chat_id, language=variant)
            outcome = single.send(campaign.bot, message, chat_id, reader)
            if outcome.verdict is Verdict.UNKNOWN:
                words = _("Telegram gave no clear answer, so the test may have arrived: %s.")
                messages.warning(request, words % outcome.description)
                return
            if not outcome.accepted:
                raise Refusal(_("Telegram answered: %s.") % outcome.description)
            messages.success(request, _("Telegram accepted the test. Look at your chat."))
        except Refusal as problem:
            messages.error(request, _("The test was not sent. %s") % problem)

    def check_deletable(self, campaign: Campaign) -> None:
        references.require_unused_campaign(campaign)

    @page(_SEND, of_object=False)
    def send(self, request: HttpRequest) -> Response:
        rows = self.get_queryset(request).order_by("pk")
        return starting.send(request, get_list_or_404(rows, pk__in=ids_in_query(request, "ids")))

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest) -> Response:
        if ids := ids_in_query(request, "campaign"):
            campaign = get_object_or_404(self.get_queryset(request), pk=ids[0])
            return composer.preview(request, campaign)
        return composer.preview(request, Campaign(bot=bot_in_query(request)))

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def tidy(self, request: HttpRequest) -> Response:
        return composer.tidy(request)

    @page(_VIEW)
    def photo(self, request: HttpRequest, campaign: Campaign) -> Response:
        if not (path := campaigns.photo_path(campaign, request.GET.get("key", ""))):
            raise Http404
        # Browsers recognise the real format, and never run anything under this type.
        return FileResponse(default_storage.open(path), content_type="image/jpeg")

    @page(_ADD)
    def duplicate(self, request: HttpRequest, campaign: Campaign) -> Response:
        actor = actor_of(request)
        form = DuplicateForm(bots=actor.bots(), initial={"bot": campaign.bot}, **posted(request))

        def perform() -> Response:
            copy, missing = campaigns.duplicate(campaign, form.cleaned_data["bot"], actor)
            if missing:
                warning = _("Check the copy's audience: its bot does not have %s.")
                messages.warning(request, warning % ", ".join(missing))
            return redirect(address(copy))

        words = {"title": _("Duplicate"), "button": _("Duplicate")}
        return confirm(request, campaign, perform, form, **words)

    @page(_CHANGE, post_only=True)
    def archive(self, request: HttpRequest, campaign: Campaign) -> Response:
        # The button names the state that it wants, or a double click would undo itself.
        wanted = ids_in_query(request, "archived") or [not campaign.archived]
        campaigns.set_archived(campaign, bool(wanted[0]), actor_of(request))
        return redirect(address(campaign))

    @page(_CHANGE, post_only=True)
    def request_approval(self, request: HttpRequest, campaign: Campaign) -> Response:
        approvals.request(campaign, actor_of(request))
        return redirect(address(campaign))

    @page(_SEND)
    def publish(self, request: HttpRequest, campaign: Campaign) -> Response:
        version = versions.draft(campaign)

        def perform() -> Response:
            if request.POST.get("digest") != version.digest:
                raise Refusal(
                    _("The campaign was edited meanwhile. Read it again before you send it.")
                )
            campaigns.publish(version, actor_of(request))
            messages.success(request, _("Published. Its schedules now send this."))
            return redirect(address(campaign))

        context = {
            "version": version,
            "previews": previews.of_version(version),
            "audience": previews.audience_in_words(version.audience),
        }
        return confirm(request, campaign, perform, None, "publish", title=_("Publish"), **context)


def _run_to_correct(request: HttpRequest, campaign: Campaign) -> Run | None:
    return campaign.runs.filter(pk__in=ids_in_query(request, "correct")).first()


def _own_chat(request: HttpRequest, campaign: Campaign) -> int | None:
    user = user_of(request)
    return staff_chats.chat_of(user, campaign.bot)
