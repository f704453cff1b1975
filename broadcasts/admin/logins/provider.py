"""The way to the OpenID provider and back. team/single_sign_on.py decides what comes of it."""

import logging
import secrets
from typing import NoReturn
from urllib.parse import quote

from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.client import OAuth2Client, OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from requests import RequestException

from broadcasts.admin.frame.pages import Response, user_of
from broadcasts.admin.logins import adapters, frame, gate, password_login
from broadcasts.botapi.json_types import Json
from broadcasts.team import login_links, single_sign_on
from subscribers.errors import Refusal

# The second is for a response that lacks something, as from an address that is no provider.
_FAILURES = (RequestException, KeyError)
_BASIC, _POST = "client_secret_basic", "client_secret_post"

log = logging.getLogger(__name__)


class _Client(OpenIDConnectOAuth2Adapter):
    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return request.build_absolute_uri(reverse("sso_finish"))

    def get_access_token_data(
        self, request: HttpRequest, app: SocialApp, client: OAuth2Client, **options: object
    ) -> Json:
        """A provider lists all the ways in which it can take a secret, and not this client's one.

        So each is tried. A provider checks the client before it spends the code.
        """
        refusals = []
        for credentials in self._credentials_to_try(app):
            client.basic_auth, client.consumer_key, client.consumer_secret = credentials
            try:
                return super().get_access_token_data(request, app, client, **options)
            except OAuth2Error as error:
                refusals.append(f"{_BASIC if client.basic_auth else _POST}: {error}")
        raise OAuth2Error("; ".join(refusals))

    def _credentials_to_try(self, app: SocialApp) -> list[tuple[bool, bytes, bytes]]:
        """Whether they go in the header, with the client's id and secret as they are sent."""
        name, secret = app.client_id.encode(), app.secret.encode()
        in_body = [(False, name, secret)]
        # RFC 6749 has them escaped in the header, but not every provider unescapes them.
        escaped = (True, quote(name, safe="").encode(), quote(secret, safe="").encode())
        in_header = list(dict.fromkeys([escaped, (True, name, secret)]))
        listed = self.openid_config.get("token_endpoint_auth_methods_supported") or []
        return in_body + in_header if _POST in listed else in_header + in_body


class _Provider(OpenIDConnectProvider):
    oauth2_adapter_class = _Client


class Adapter(DefaultSocialAccountAdapter):
    def get_provider(self, request: HttpRequest, *args: object, **kwargs: object) -> _Provider:
        return _provider(request)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        """This hook always raises, so the library never signs anyone up or links by itself."""
        asked = sociallogin.state["data"]
        claims = _claims(sociallogin.account.extra_data, asked["nonce"])
        try:
            response = _admit(request, claims, asked, sociallogin.state.get("next", ""))
        except Refusal as problem:
            response = _back(request, str(problem))
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: _Provider, **failure: Json
    ) -> NoReturn:
        if "state" not in failure["extra_context"] and request.user.is_authenticated:
            raise ImmediateHttpResponse(redirect("admin:index"))  # Back, after the sign-in
        cause = failure["exception"] or request.GET.get("error") or "no such sign-in was started"
        raise ImmediateHttpResponse(_failed(request, cause))


@require_POST
def start(request: HttpRequest) -> Response:
    if not (token := request.POST.get("invitation")):
        return _to_provider(request)
    link = login_links.find(token)
    if not link or not login_links.is_invitation(link.user):
        return _back(request, str(login_links.SPENT))
    return _to_provider(request, invitation=link.digest)


@frame.after_recent_login
def start_linking(request: HttpRequest) -> Response:
    if request.method != "POST" or gate.must_set_up(request):
        return redirect("mfa_index")
    return _to_provider(request, user=request.user.pk)


@never_cache
def finish(request: HttpRequest) -> Response:
    client = _provider(request).get_oauth2_adapter(request)
    try:
        return OAuth2CallbackView.adapter_view(client)(request)
    except _FAILURES as error:
        return _failed(request, error)


def _provider(request: HttpRequest) -> _Provider:
    if not (issuer := settings.TELECAST_OIDC_ISSUER):
        raise Http404
    app = SocialApp(
        provider=_Provider.id,
        provider_id=issuer,  # which the library stores beside each subject
        name=settings.TELECAST_OIDC_NAME,
        client_id=settings.TELECAST_OIDC_CLIENT_ID,
        secret=settings.TELECAST_OIDC_CLIENT_SECRET,
        settings={
            "server_url": issuer,
            "scope": sorted({"openid", *settings.TELECAST_OIDC_SCOPES}),
            "oauth_pkce_enabled": True,
        },
    )
    return _Provider(request, app)


def _to_provider(request: HttpRequest, **purpose: object) -> Response:
    nonce, onward = secrets.token_urlsafe(), get_next_redirect_url(request)
    asked = purpose | {"nonce": nonce}
    try:
        return _provider(request).redirect(
            request, "login", onward, asked, auth_params={"nonce": nonce}
        )
    except _FAILURES as error:
        return _failed(request, error)


def _claims(response: Json, nonce: str) -> Json:
    """The library has checked the token's audience and age. Groups may be in either part."""
    token, details = response["id_token"], response["userinfo"]
    if token["iss"].rstrip("/") != settings.TELECAST_OIDC_ISSUER:
        raise OAuth2Error(f"the issuer is {token['iss']}, and not TELECAST_OIDC_ISSUER")
    if token.get("nonce") != nonce or token["sub"] != details["sub"]:
        raise OAuth2Error("the token is for another sign-in")
    return token | details


def _admit(request: HttpRequest, claims: Json, asked: Json, onward: str) -> Response:
    if "user" in asked:
        if asked["user"] != request.user.pk:
            raise OAuth2Error("whoever asked for the link has logged out")
        single_sign_on.link(user_of(request), claims)
        messages.success(request, _("Linked single sign-on"))
        return redirect("mfa_index")
    if "invitation" in asked:
        user = single_sign_on.accept_invitation(asked["invitation"], claims)
    else:
        user = single_sign_on.sign_in(claims)
    return password_login.go_on_as(request, user, onward, signal_kwargs=adapters.BY_PROVIDER)


def _failed(request: HttpRequest, cause: object) -> Response:
    log.warning("Single sign-on failed: %r", cause)
    words = _(
        "Logging in with %s did not work. Try again. If it goes on, the operator finds the "
        "cause in the log."
    )
    return _back(request, words % settings.TELECAST_OIDC_NAME)


def _back(request: HttpRequest, words: str) -> Response:
    messages.error(request, words)
    return redirect("mfa_index" if request.user.is_authenticated else "account_login")
