"""How django-allauth behaves in Telecast."""

from datetime import timedelta
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.pages import Response
from broadcasts.admin.logins import gate
from broadcasts.team import second_factors
from subscribers import keys

BY_PROVIDER = {"by_provider": True}  # for a login's `signal_kwargs`
# Roles are read from the provider at a sign-in, so this is how long a lost one can linger.
_PROVIDERS_SESSION = timedelta(hours=12)


class Accounts(DefaultAccountAdapter):
    def pre_login(self, request: HttpRequest, user: User, **login: Any) -> Response | None:
        """Every way of logging in comes through here."""
        if not (user.is_active and user.is_staff):
            messages.error(request, _("“%s” is deactivated.") % user)
        elif not user.has_usable_password() and login["signal_kwargs"] != BY_PROVIDER:
            # Or a passkey would still let in someone whom the provider has dismissed.
            messages.error(request, _("This account logs in only by single sign-on."))
        else:
            return None
        return redirect("account_login")

    def post_login(self, request: HttpRequest, user: User, **login: Any) -> Response:
        if login["signal_kwargs"] == BY_PROVIDER:
            gate.note_provider(request)
            request.session.set_expiry(_PROVIDERS_SESSION)
        return super().post_login(request, user, **login)

    def add_message(
        self, request: HttpRequest, level: int, *args: object, message: str = "", **kwargs: object
    ) -> None:
        """Only errors come as text. The rest announce a success, in other words than ours."""
        if message:
            messages.add_message(request, level, message)


class SecondFactors(DefaultMFAAdapter):
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": _("That was not accepted. Try again.")
    }

    def encrypt(self, text: str) -> str:
        return keys.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return second_factors.decrypt(encrypted_text)

    def generate_authenticator_name(self, user: User, type: str) -> str:
        return str(second_factors.NAMES[type])
