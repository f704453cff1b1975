"""The list of groups and channels, and the page of each."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import admission
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.pages import Response, Tool, actor_of, confirm, page, posted
from broadcasts.features.channels import checks, groups, member_chart
from broadcasts.features.channels.forms import AddForm, ChannelFilter, ChannelForm
from broadcasts.models import Campaign, Run
from broadcasts.reporting import channels
from broadcasts.runtime.admin_urls import address
from subscribers import consent
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.models import IS_CHAT, Bot, Channel, Status, Subscriber

_CHANGE = "subscribers.change_subscriber"
_WRITE = "broadcasts.add_campaign"
_MOST_POSTS = 50
_STATES: dict[Status, Label] = {
    Status.UNSUBSCRIBED: _("Not in use"),
    Status.BLOCKED: _("The bot was removed"),
    Status.UNREACHABLE: _("The bot may not post"),
}


@admin.register(Channel)
class ChannelAdmin(EditableAdmin):
    form = ChannelForm
    filter_form = ChannelFilter
    edit_template = "channels/channel"
    add_label = _("Add a group or channel")
    can_delete = False
    list_display = ["title", "chat_type", "member_count", "state", "username", "chat_id", "bot"]
    list_select_related = ["bot"]
    ordering = ["searched_names", "pk"]
    sortable_by = ()
    when_empty = _("Add the bot to a channel or group in Telegram, with the right to post.")

    def permission(self, verb: str) -> str:
        return f"subscribers.{verb}_subscriber"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(self.permission("view"))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Channel]:
        # With the bots named, an index finds them among a million people.
        chats = super().get_queryset(request).filter(IS_CHAT, bot__in=actor_of(request).bots())
        return chats.annotate(members=channels.members())

    @admin.display(description=_("Name"))
    def title(self, chat: Channel) -> str:
        return str(chat)

    @admin.display(description=_("Members"))
    def member_count(self, chat: Any) -> str | None:
        return None if chat.members is None else intcomma(chat.members)

    @admin.display(description=_("Status"))
    def state(self, chat: Channel) -> str:
        return badge(chat.status, str(_STATES.get(chat.status, chat.status.label)))

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        export = address(Subscriber, "export", chats=1, bot=request.GET.get("bot", ""))
        yield Tool(_("Export"), export, "subscribers.export_subscriber")

    def tools(self, request: HttpRequest, chat: Channel) -> Iterator[Tool]:
        if chat.status == Status.ACTIVE:
            write = address(Campaign, "add", bot=chat.bot_id, channel=chat.pk)
            yield Tool(_("Write a post"), write, _WRITE, primary=True)
        yield Tool(_("Check now"), address(chat, "check_now"), _WRITE, posts=True)
        if chat.subscribed:
            yield Tool(_("Stop posting"), address(chat, "stop"), _CHANGE)
        if chat.admission:
            yield from (t for t in admission.tools_for(chat) if t.label != admission.BAN.label)
        yield from additions.tools(chat)
        erase = address(Subscriber(pk=chat.pk), "erase")
        yield Tool(_("Erase"), erase, "subscribers.erase_subscriber")

    def context(self, request: HttpRequest, chat: Channel) -> dict[str, object]:
        own = chat.deliveries.filter(run__kind=Run.Kind.SEND).order_by("-pk")
        return {
            "state": self.state(chat),
            "chart": member_chart.of(chat),
            "posts": channels.posts(own.prefetch_related("run__children")[:_MOST_POSTS]),
            "events": consent.history(chat).select_related("staff").order_by("-at", "-pk")[:20],
            "is_lost": chat.status in (Status.BLOCKED, Status.UNREACHABLE),
            **additions.cards(chat, "subscriber_cards"),
        }

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        form = AddForm(**posted(request))

        def perform() -> Response:
            name, topic_id = form.cleaned_data["chat"], form.cleaned_data["topic_id"]
            chat = groups.add(bot, name, topic_id, actor_of(request))
            return redirect(address(Channel(pk=chat.pk)))

        return confirm(request, Channel, perform, form, title=self.add_label, button=_("Add"))

    @page(_WRITE, post_only=True)
    def check_now(self, request: HttpRequest, chat: Channel) -> Response:
        if problem := checks.check(chat):
            raise Refusal(problem)
        messages.success(request, _("The rights and the number of members are up to date."))
        return redirect(address(chat))

    @page(_CHANGE)
    def stop(self, request: HttpRequest, chat: Channel) -> Response:
        def perform() -> Response:
            groups.stop(chat, actor_of(request))
            return redirect(address(chat))

        text = _("No campaign goes there until you add it again. Its posts stay.")
        words = {"title": _("Stop posting in “%s”?") % chat, "button": _("Stop posting")}
        return confirm(request, chat, perform, text=text, **words)
