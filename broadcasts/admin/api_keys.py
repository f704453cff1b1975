from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import EditForm
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    page,
    posted,
    show,
)
from broadcasts.models import ApiKey
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.key_presets import PRESETS, Preset
from subscribers.models import Bot

_CHANGE = "broadcasts.change_apikey"


class ApiKeyForm(EditForm):
    preset = forms.ChoiceField(label=_("It is for"), widget=forms.RadioSelect, required=False)
    scopes = forms.MultipleChoiceField(
        label=_("It may"), widget=forms.CheckboxSelectMultiple, required=False
    )

    field_order = ["name", "bots", "preset", "scopes"]

    class Meta:
        model = ApiKey
        fields = ["name", "bots", "requests_per_minute"]
        widgets = {"bots": forms.CheckboxSelectMultiple}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("bots", bots := self.actor.bots())
        if len(bots) == 1:
            self.initial["bots"] = list(bots)
        grantable = api_keys.grantable(self.actor)
        fields: Any = self.fields
        fields["scopes"].choices = [(scope, api_keys.SCOPES[scope][0]) for scope in grantable]
        fields["preset"].choices = [
            (name, _with_rights(preset))
            for name, preset in PRESETS.items()
            if set(preset.scopes) <= set(grantable)
        ] + [("custom", _("Something else: choose each right"))]
        self.fields["requests_per_minute"].required = False

    def clean(self) -> None:
        super().clean()
        if preset := PRESETS.get(self.cleaned_data.pop("preset", "")):
            self.cleaned_data["scopes"] = preset.scopes
        elif not self.cleaned_data.get("scopes") and "preset" not in self.errors:
            self.add_error("preset", _("Choose what the key is for, or at least one right."))

    def clean_requests_per_minute(self) -> int:
        given = self.cleaned_data["requests_per_minute"]
        return ApiKey.USUAL_LIMIT if given is None else given


def _with_rights(preset: Preset) -> str:
    rights = "; ".join(str(api_keys.SCOPES[scope][0]) for scope in preset.scopes)
    return format_html("{}<small>{}</small>", preset.label, rights)


class LimitForm(EditForm):
    class Meta:
        model = ApiKey
        fields = ["requests_per_minute"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["requests_per_minute"].required = True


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
        tools = [
            Tool(_("Change the limit…"), address(key, "limit"), _CHANGE),
            Tool(_("Revoke…"), address(key, "revoke"), _CHANGE),
        ]
        context = {"secret": secret, "scopes": api_keys.scopes_of(key), "state": self.state(key)}
        offered = [] if key.revoked_at else allowed(request, tools)
        return show(request, "api_key", key, tools=offered, **context)

    @page(_CHANGE)
    def limit(self, request: HttpRequest, key: ApiKey) -> Response:
        actor = actor_of(request)
        form = LimitForm(instance=key, actor=actor, **posted(request))

        def perform() -> Response:
            api_keys.set_limit(key, form.cleaned_data["requests_per_minute"], actor)
            return redirect(address(key))

        title = _("The limit of “%s”") % key
        return confirm(request, key, perform, form, title=title, button=_("Save"))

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
