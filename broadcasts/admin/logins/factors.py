"""django-allauth's pages for second factors, in Telecast's frame and under its lockouts."""

from typing import Any

import segno
from allauth.core import context
from allauth.mfa.base import forms as code_forms
from allauth.mfa.base import views as code_views
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes import views as recovery
from allauth.mfa.totp import forms as app_forms
from allauth.mfa.totp import views as app_views
from allauth.mfa.totp.internal.auth import SECRET_SESSION_KEY
from allauth.mfa.webauthn import views as passkey_views
from django.contrib import admin
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.generic import View

from broadcasts.admin.frame.forms import as_validation_error
from broadcasts.admin.frame.pages import Response, user_of
from broadcasts.admin.logins import frame
from broadcasts.team import lockouts, second_factors, single_sign_on
from subscribers.labels import Label

_Kind = Authenticator.Type


class _CodeForm(code_forms.AuthenticateForm):
    def clean_code(self) -> str:
        with as_validation_error():
            lockouts.count_code(self.user)
            code = super().clean_code()
        lockouts.forget_codes(self.user)
        return code


class _Asking(code_views.AuthenticateView):
    form_class = _CodeForm

    def get_context_data(self, **kwargs: object) -> dict[str, object]:
        user = self.stage.login.user
        kinds = set(user.authenticator_set.values_list("type", flat=True))
        return super().get_context_data(**kwargs) | {"person": user, "kinds": kinds}


class _AppForm(app_forms.ActivateTOTPForm):
    """Keeps its secret through a reload, which a phone does on the way back from the app."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        session = context.request.session
        shown = session.get(SECRET_SESSION_KEY)
        super().__init__(*args, **kwargs)
        self.secret: str = shown or self.secret
        session[SECRET_SESSION_KEY] = self.secret


class _AddingApp(app_views.ActivateTOTPView):
    form_class = _AppForm

    def get_context_data(self, **kwargs: object) -> dict[str, object]:
        found = super().get_context_data(**kwargs)
        return found | {"qr": segno.make(found["totp_url"]).png_data_uri(scale=5)}


class _AddingPasskey(passkey_views.AddWebAuthnView):
    def get_context_data(self, **kwargs: object) -> dict[str, Any]:
        found = super().get_context_data(**kwargs)
        # One that the device can find by itself also logs in without a password.
        options = found["js_data"]["creation_options"]["publicKey"]
        options["authenticatorSelection"]["residentKey"] = "preferred"
        return found


def _framed(
    view: type[View], request: HttpRequest, template: str, title: Label, **options: object
) -> frame.View:
    common = frame.context(request, title)
    name = f"telecast/logins/{template}.html"
    return view.as_view(template_name=name, extra_context=common, **options)


def ask(request: HttpRequest) -> Response:
    return _framed(_Asking, request, "second_factor", _("Second factor"))(request)


log_in_by_passkey = never_cache(passkey_views.login_webauthn)


@admin.site.admin_view
def overview(request: HttpRequest) -> Response:
    user = user_of(request)
    own = Authenticator.objects.filter(user=user).order_by("pk")
    codes = own.filter(type=_Kind.RECOVERY_CODES).first()
    return frame.show(
        request,
        "overview",
        _("Password and second factor"),
        app=own.filter(type=_Kind.TOTP).first(),
        passkeys=own.filter(type=_Kind.WEBAUTHN),
        has_second_factor=second_factors.has_any(user),
        has_codes=bool(codes),
        used_codes=codes.data["used_mask"].bit_count() if codes else 0,
        is_linked=single_sign_on.is_linked(user),
    )


@frame.after_recent_login
def add_app(request: HttpRequest) -> Response:
    if Authenticator.objects.filter(user=request.user, type=_Kind.TOTP).exists():
        return redirect("mfa_index")
    return _framed(_AddingApp, request, "add_app", _("Set up an authenticator app"))(request)


@frame.after_recent_login
def remove_app(request: HttpRequest) -> Response:
    title = _("Remove the authenticator app?")
    return _framed(app_views.DeactivateTOTPView, request, "remove", title)(request)


@frame.after_recent_login
def add_passkey(request: HttpRequest) -> Response:
    return _framed(_AddingPasskey, request, "add_passkey", _("Add a passkey"))(request)


@frame.after_recent_login
def remove_passkey(request: HttpRequest, pk: int) -> Response:
    view, title = passkey_views.RemoveWebAuthnView, _("Remove this passkey?")
    return _framed(view, request, "remove", title, success_url=reverse("mfa_index"))(request, pk=pk)


@frame.after_recent_login
def show_codes(request: HttpRequest) -> Response:
    return _framed(recovery.ViewRecoveryCodesView, request, "codes", _("Recovery codes"))(request)


download_codes = frame.after_recent_login(recovery.download_recovery_codes)


@frame.after_recent_login
def replace_codes(request: HttpRequest) -> Response:
    title = _("Replace the recovery codes?")
    return _framed(recovery.GenerateRecoveryCodesView, request, "new_codes", title)(request)
