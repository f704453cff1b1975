from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.base import EditableAdmin
from broadcasts.admin.columns import badge
from broadcasts.admin.forms.base import EditForm
from broadcasts.admin.pages import Response, Tool, actor_of, allowed, confirm, page, posted, show
from broadcasts.models import ApiKey
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from subscribers.models import Bot

_CHANGE = "broadcasts.change_apikey"


class ApiKeyForm(EditForm):
    scopes = forms.MultipleChoiceField(label=_("It may"), widget=forms.CheckboxSelectMultiple)

    class Meta:
        model = ApiKey
        fields = ["name", "bots"]
        widgets = {"bots": forms.CheckboxSelectMultiple}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("bots", self.actor.bots())
        scopes: Any = self.fields["scopes"]
        scopes.choices = [(s, api_keys.SCOPES[s][0]) for s in api_keys.grantable(self.actor)]


@admin.register(ApiKey)
class ApiKeyAdmin(EditableAdmin):
    bot_path = "bots"
    can_delete = False
    add_label = _("Make a key")
    list_display = ["name", "state", "used_at", "created_at"]
    when_empty = _("A key lets another program keep the audience current and start broadcasts.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        return ApiKey.objects.exclude(bots__in=Bot.objects.exclude(pk__in=actor_of(request).bots()))

    @admin.display(description=_("State"))
    def state(self, key: ApiKey) -> str:
        return badge("failed", _("Revoked")) if key.revoked_at else badge("active", _("Active"))

    def add(self, request: HttpRequest) -> Response:
        actor = actor_of(request)
        form = ApiKeyForm(actor=actor, **posted(request))

        def perform() -> Response:
            key, secret = api_keys.create(actor=actor, **form.cleaned_data)
            response = self.detail(request, key, secret)
            response["Content-Location"] = address(key)  # where a reload leads
            return response

        return confirm(request, ApiKey, perform, form, title=self.add_label, button=self.add_label)

    def detail(self, request: HttpRequest, key: ApiKey, secret: str = "") -> Response:
        tools = [] if key.revoked_at else [Tool(_("Revoke…"), address(key, "revoke"), _CHANGE)]
        context = {"secret": secret, "scopes": api_keys.scopes_of(key), "state": self.state(key)}
        return show(request, "api_key", key, tools=allowed(request, tools), **context)

    @page(_CHANGE)
    def revoke(self, request: HttpRequest, key: ApiKey) -> Response:
        def perform() -> Response:
            api_keys.revoke(key, actor_of(request))
            return redirect(address(key))

        warning = _("The program that uses it stops working at once. This cannot be undone.")
        return confirm(
            request,
            key,
            perform,
            title=_("Revoke “%s”?") % key,
            warning=warning,
            button=_("Revoke"),
        )
