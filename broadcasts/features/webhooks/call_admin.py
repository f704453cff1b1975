import json
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.base import ScopedAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import ANY, FilterForm
from broadcasts.admin.frame.lists import FirstPages
from broadcasts.admin.frame.pages import Response, Tool, actor_of, allowed, page, show
from broadcasts.features.webhooks import actions, call_status
from broadcasts.models import Webhook, WebhookCall
from broadcasts.runtime.admin_urls import address

_COLOURS = {"waiting": "pending", "accepted": "sent", "failed": "failed"}


def state_of(call: WebhookCall) -> str:
    return badge(_COLOURS[call.state], call.get_state_display())


class CallFilter(FilterForm):
    webhook = forms.ModelChoiceField(
        Webhook.objects.none(), label=_("Webhook"), required=False, empty_label=_("Any")
    )
    state = forms.ChoiceField(
        label=_("State"), required=False, choices=ANY + WebhookCall.State.choices
    )
    subscriber__chat_id = forms.IntegerField(
        label=_("Chat id"), required=False, min_value=-(2**53), max_value=2**53
    )
    subscriber__external_id = forms.CharField(label=_("External id"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        webhooks: Any = self.fields["webhook"]
        webhooks.queryset = Webhook.objects.filter(bot__in=self.actor.bots())


@admin.register(WebhookCall)
class CallAdmin(ScopedAdmin):
    bot_path = "webhook__bot"
    filter_form = CallFilter
    paginator = FirstPages
    list_display = ["created_at", "event", "outcome", "last_response", "attempts", "webhook"]
    list_select_related = ["webhook"]
    ordering = ["-pk"]
    when_empty = _("The calls to your outgoing webhooks are listed here.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[WebhookCall]:
        return super().get_queryset(request).filter(webhook__in=Webhook.objects.all())

    @admin.display(description=_("State"))
    def outcome(self, call: WebhookCall) -> str:
        return state_of(call)

    @admin.display(description=_("Last answer"))
    def last_response(self, call: WebhookCall) -> str:
        return call_status.in_words(call) or "–"

    def detail(self, request: HttpRequest, call: WebhookCall) -> Response:
        tools = []
        if call.webhook.active and actions.retriable(_alone(call)).exists():
            tools.append(Tool(_("Retry now"), address(call, "retry"), actions.CHANGE, posts=True))
        context = {
            "state": state_of(call),
            "history": [(each, call_status.in_words(each)) for each in reversed(call.history)],
            "next_attempt": max(call.due_at, actions.held_until(call.webhook) or call.due_at),
            "body": json.dumps(call.body, indent=2, ensure_ascii=False),
        }
        return show(request, "webhooks/call", call, tools=allowed(request, tools), **context)

    @page(actions.CHANGE, post_only=True)
    def retry(self, request: HttpRequest, call: WebhookCall) -> Response:
        count = actions.retry(call.webhook, _alone(call), actor_of(request))
        messages.success(request, _("Calls retried: %d") % count)
        return redirect(address(call))


def _alone(call: WebhookCall) -> QuerySet[WebhookCall]:
    return WebhookCall.objects.filter(pk=call.pk)
