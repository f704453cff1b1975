"""The inbox, and the page of one conversation. Both ask for news every few seconds."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.db.models import Max, QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from broadcasts.admin.frame.base import ScopedAdmin
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    ids_in_query,
    page,
    posted,
    show,
    user_of,
)
from broadcasts.bot import staff_chats
from broadcasts.composing import digests
from broadcasts.features.inbox import additions, failed_replies, queries, staff_replies, transcript
from broadcasts.features.inbox.forms import AssignForm, InboxFilter, ReplyForm
from broadcasts.features.inbox.staff_replies import CHANGE, VIEW
from broadcasts.models import Conversation, Incoming, StaffReply
from broadcasts.monitoring import workers
from broadcasts.runtime.admin_urls import address
from subscribers.errors import Refusal

_PER_PAGE = 50
_MOST_PAGES = 10_000
_MOST_LINES = 2000
# Only Telegram makes these two kinds. Whatever they hold, no browser takes them for a page.
_SHOWN_AS = {"photo": "image/jpeg", "voice": "audio/ogg"}


@admin.register(Conversation)
class ConversationAdmin(ScopedAdmin):
    filter_form = InboxFilter

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conversation]:
        # Not joined: a join would outweigh finding the page.
        return super().get_queryset(request).prefetch_related("bot", "subscriber", "assignee")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Response:
        if not request.user.has_perm(VIEW):
            raise PermissionDenied
        form, rows = self.filters(request), self.get_queryset(request)
        rows = form.narrow(rows) if form.is_valid() else rows.none()
        number = _number(request, "p", 1, _MOST_PAGES)
        start = (number - 1) * _PER_PAGE
        found = list(rows.order_by("-written_at", "-pk")[start : start + _PER_PAGE + 1])
        last = queries.last_messages([each.pk for each in found])
        listed = [(each, last.get(each.pk)) for each in found[:_PER_PAGE]]
        failed = failed_replies.with_failed_last_reply([each.pk for each in found])
        marks = [
            [each.pk, each.is_open, each.assignee_id, str(each.written_at), str(each.replied_at)]
            for each in found
        ]
        context: dict[str, object] = {
            "rows": listed,
            "failed": failed,
            "newer": number - 1,
            "older": number + 1 if len(found) > _PER_PAGE else 0,
            "has_several_bots": actor_of(request).bots().count() > 1,
            "is_narrowed": bool(form.errors or form.chosen),
            **_live(request, [marks, sorted(failed)]),
        }
        if request.headers.get("HX-Request"):
            return _news(request, "rows", context)
        run = form.runs.first() if form.is_valid() and form.runs is not None else None
        context |= {"filters": form, "run": run, "tools": allowed(request, _linking(request))}
        return show(request, "inbox/inbox", Conversation, title=_("Inbox"), **context)

    def detail(self, request: HttpRequest, conversation: Conversation) -> Response:
        may_reply = request.user.has_perm(CHANGE)
        if request.method == "POST" and not may_reply:
            raise PermissionDenied
        # Before the lines are read, so that these never name something that the page lacks.
        seen = {
            "seen_reply": conversation.replies.aggregate(last=Max("pk", default=0))["last"],
            "seen_message": conversation.incoming.aggregate(last=Max("pk", default=0))["last"],
        }
        count = _number(request, "lines", _PER_PAGE, _MOST_LINES)
        lines, has_earlier = transcript.latest(conversation, count)
        pending = [line.reply.pk for line in lines if line.reply and _is_waiting(line)]
        closing = {"seen": seen["seen_message"], "pending": " ".join(map(str, pending))}
        marks = [conversation.is_open, closing, *(line.mark for line in lines)]
        context = {
            "conversation": conversation,
            "lines": lines,
            "more": has_earlier and count < _MOST_LINES and count * 4,
            "may_reply": may_reply,
            "closing_address": address(conversation, "close", **closing),
            "no_worker": any(_is_waiting(line) for line in lines) and workers.none_running(),
            **seen,
            **_live(request, marks),
        }
        if not _is_current(request, context):
            transcript.fill_in(conversation, lines, actor_of(request))
        if request.headers.get("HX-Request"):
            return _news(request, "transcript", context)
        form = ReplyForm(initial=seen, **posted(request))
        context |= {
            "assigning": AssignForm(conversation),
            "person": conversation.subscriber,
            "attributes": sorted(conversation.subscriber.attributes.items()),
        }
        return confirm(
            request,
            conversation,
            lambda: _reply(request, conversation, form, seen),
            form,
            "inbox/conversation",
            **context,
        )

    @page(CHANGE, post_only=True)
    def close(self, request: HttpRequest, conversation: Conversation) -> Response:
        seen = max(ids_in_query(request, "seen"), default=0)
        pending = ids_in_query(request, "pending")
        staff_replies.set_open(conversation, False, actor_of(request), seen, pending)
        return _closed(request)

    @page(CHANGE, post_only=True)
    def reopen(self, request: HttpRequest, conversation: Conversation) -> Response:
        staff_replies.set_open(conversation, True, actor_of(request))
        return redirect(address(conversation))

    @page(CHANGE, post_only=True)
    def assign(self, request: HttpRequest, conversation: Conversation) -> Response:
        form = AssignForm(conversation, data=request.POST)
        if not form.is_valid():
            raise Refusal(str(form.errors["assignee"][0]))
        staff_replies.assign(conversation, form.cleaned_data["assignee"], actor_of(request))
        messages.success(request, _("Saved."))
        return redirect(address(conversation))

    @page(VIEW)
    def download(self, request: HttpRequest, conversation: Conversation) -> Response:
        row: Incoming | StaffReply
        if reply_ids := ids_in_query(request, "reply"):
            row, shown_as = get_object_or_404(conversation.replies, pk=reply_ids[0]), None
        else:
            stored = conversation.incoming.filter(file_state=Incoming.FileState.STORED)
            row = get_object_or_404(stored, pk__in=ids_in_query(request, "message")[:1])
            shown_as = _SHOWN_AS.get(row.kind)
        if not (row.file_path and default_storage.exists(row.file_path)):
            raise Http404
        return FileResponse(
            default_storage.open(row.file_path),
            as_attachment=True,
            filename=row.file_name,
            content_type=shown_as or "application/octet-stream",
            headers={"Content-Security-Policy": "sandbox", "X-Content-Type-Options": "nosniff"},
        )


def _reply(
    request: HttpRequest, conversation: Conversation, form: ReplyForm, seen: dict[str, int]
) -> Response:
    actor, given = actor_of(request), form.cleaned_data
    try:
        sent = staff_replies.reply(
            conversation, given["text"], given["file"], actor, given["seen_reply"] or 0
        )
    except staff_replies.RepliedMeanwhile:
        # They are shown that reply now, so a second press sends theirs.
        form.data = {"text": given["text"], **seen}
        raise
    if "close" in request.POST:
        try:
            staff_replies.set_open(
                conversation, False, actor, given["seen_message"] or 0, [sent.pk]
            )
            return _closed(request)
        except Refusal as problem:
            messages.warning(request, str(problem))
    return redirect(f"{address(conversation)}#edit")


def _linking(request: HttpRequest) -> list[Tool]:
    """Links for the bots whose notices would not reach this person."""
    unlinked = (
        bot
        for bot in actor_of(request).bots().filter(inbox_notices=True)
        if not staff_chats.chat_of(user_of(request), bot)
    )
    return [
        Tool(_("Link my chat with %s") % bot, address(bot, "link_chat"), CHANGE) for bot in unlinked
    ]


def _closed(request: HttpRequest) -> Response:
    messages.success(request, _("The conversation is closed. It opens again if they write."))
    return redirect(address(Conversation))


def _is_waiting(line: transcript.Line) -> bool:
    return bool(line.delivery and line.delivery.state in line.delivery.OPEN)


def _number(request: HttpRequest, name: str, least: int, most: int) -> int:
    return min(max([least, *ids_in_query(request, name)]), most)


def _live(request: HttpRequest, marks: object) -> dict[str, str]:
    count = additions.open_count(request)
    return {"open_count": count, "shown": digests.digest([count, marks])}


def _is_current(request: HttpRequest, context: dict[str, Any]) -> bool:
    return request.headers.get("X-Shown") == context["shown"]


def _news(request: HttpRequest, part: str, context: dict[str, Any]) -> Response:
    """Without news nothing is replaced, so a selection stays and a voice message plays on."""
    if _is_current(request, context):
        return HttpResponse(status=204)
    return render(request, f"telecast/inbox/{part}.html", context | {"is_news": True})
