from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import EditForm, as_validation_error
from broadcasts.admin.frame.pages import Response, Tool, actor_of, confirm, page, posted, show
from broadcasts.features.webhooks import actions, call_admin, call_status
from broadcasts.models import Topic, Webhook, WebhookCall
from broadcasts.runtime.admin_urls import address
from broadcasts.team import edits
from subscribers.models import Bot

_LATEST = 10


class WebhookForm(EditForm):
    topics = forms.MultipleChoiceField(
        label=_("Call it when"),
        choices=Topic.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one.")},
    )

    class Meta:
        model = Webhook
        fields = ["url", "topics", "active"]
        widgets = {"url": forms.URLInput(attrs={"placeholder": "https://"})}

    def clean_url(self) -> str:
        with as_validation_error():
            actions.check_address(self.instance, self.cleaned_data["url"])
        return self.cleaned_data["url"]


@admin.register(Webhook)
class WebhookAdmin(EditableAdmin):
    form = WebhookForm
    edit_template = "webhooks/webhook"
    list_display = ["host", "state", "bot"]
    list_select_related = ["bot"]
    ordering = ["pk"]
    when_empty = _(
        "An outgoing webhook tells another program, such as your shop, what happens here."
    )

    @admin.display(description=_("Address"))
    def host(self, webhook: Webhook) -> str:
        return str(webhook)

    @admin.display(description=_("State"))
    def state(self, webhook: Webhook) -> str:
        if not webhook.active:
            return badge("skipped", _("Switched off"))
        if webhook.failures >= call_status.WORRYING_FAILURES:
            return badge("failed", _("Failing"))
        return badge("active", _("Active"))

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        yield Tool(_("Webhook log"), address(WebhookCall), actions.VIEW_CALLS)

    def tools(self, request: HttpRequest, webhook: Webhook) -> Iterator[Tool]:
        if webhook.active:
            yield Tool(_("Send a test call"), address(webhook, "test"), actions.CHANGE, posts=True)
            if actions.retriable(webhook.calls.all()).exists():
                words = _("Retry all that were not accepted")
                yield Tool(words, address(webhook, "retry"), actions.CHANGE, posts=True)
        yield Tool(_("Replace the secret…"), address(webhook, "secret"), actions.CHANGE)

    def context(self, request: HttpRequest, webhook: Webhook) -> dict[str, object]:
        if not webhook.pk:
            return {}
        latest = webhook.calls.order_by("-pk")[:_LATEST]
        return {
            "state": self.state(webhook),
            "held_until": actions.held_until(webhook),
            "waiting": actions.waiting(webhook),
            "failed": actions.failed(webhook),
            "calls": [(c, call_admin.state_of(c), call_status.in_words(c)) for c in latest],
            "log": address(WebhookCall, webhook=webhook.pk),
            "days": actions.KEPT_FOR.days,
        }

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        webhook, actor = Webhook(bot=bot), actor_of(request)
        form = WebhookForm(instance=webhook, actor=actor, **posted(request))

        def perform() -> Response:
            return _show_secret(request, webhook, actions.save(webhook, actor))

        title = _("A new outgoing webhook for %s") % bot
        return confirm(request, webhook, perform, form, title=title, button=_("Add"))

    def store(self, request: HttpRequest, form: Any) -> None:
        with transaction.atomic():
            edits.begin(form.instance)
            self.require_unchanged(request, form.instance)
            actions.save(form.instance, actor_of(request))
        messages.success(request, _("Saved."))

    def effect_of_deleting(self, webhook: Any) -> str:
        return _("Its log goes too, with the calls that wait: %d.") % actions.waiting(webhook)

    def remove(self, request: HttpRequest, webhook: Webhook) -> None:
        actions.delete(webhook, actor_of(request))

    @page(actions.CHANGE, post_only=True)
    def test(self, request: HttpRequest, webhook: Webhook) -> Response:
        actions.send_test(webhook, actor_of(request))
        messages.success(request, _("A test call is on its way."))
        return redirect(address(webhook))

    @page(actions.CHANGE, post_only=True)
    def retry(self, request: HttpRequest, webhook: Webhook) -> Response:
        count = actions.retry(webhook, webhook.calls.all(), actor_of(request))
        messages.success(request, _("Calls retried: %d") % count)
        return redirect(address(webhook))

    @page(actions.CHANGE)
    def secret(self, request: HttpRequest, webhook: Webhook) -> Response:
        def perform() -> Response:
            secret = actions.replace_secret(webhook, actor_of(request))
            return _show_secret(request, webhook, secret)

        warning = _("The other program will refuse the calls until you give it the new secret.")
        words = {"title": _("Replace the secret"), "warning": warning, "button": _("Replace")}
        return confirm(request, webhook, perform, **words)


def _show_secret(request: HttpRequest, webhook: Webhook, secret: str) -> Response:
    response = show(request, "webhooks/secret", webhook, secret=secret)
    response["Content-Location"] = address(webhook)  # where a reload leads
    return response


def notices(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    active = Webhook.objects.filter(bot__in=bots, active=True)
    for webhook in active.filter(failures__gte=call_status.WORRYING_FAILURES):
        words = _("The calls to the outgoing webhook %s keep failing.") % webhook
        yield Tool(words, address(webhook), "broadcasts.view_webhook")
