"""django-allauth's own routes stay out: they include signing up and resets by mail.

Those that it needs have its names here.
"""

from pkgutil import resolve_name

from django.http import HttpRequest
from django.urls import URLPattern, path

from broadcasts.admin.frame.pages import Response


def _route(route: str, view: str, name: str) -> URLPattern:
    """Imports the view when it is first used. Workers load the routes too, and need none of it."""

    def imported(request: HttpRequest, **arguments: object) -> Response:
        return resolve_name(f"{__package__}.{view}")(request, **arguments)

    return path(route, imported, name=name)


urlpatterns = [
    # This one comes before the admin's own, which would ask for a password alone.
    _route("login/", "password_login:log_in", "account_login"),
    _route("login/again/", "password_login:again", "login_again"),
    _route("login/link/<token>/", "password_login:by_link", "login_link"),
    _route("login/new-password/", "password_login:replace_printed", "new_password"),
    _route("login/second-factor/", "factors:ask", "mfa_authenticate"),
    _route("login/passkey/", "factors:log_in_by_passkey", "mfa_login_webauthn"),
    _route("login/sso/", "provider:start", "sso_start"),
    _route("login/sso/callback/", "provider:finish", "sso_finish"),
    _route("security/", "factors:overview", "mfa_index"),
    _route("security/app/", "factors:add_app", "mfa_activate_totp"),
    _route("security/app/remove/", "factors:remove_app", "mfa_deactivate_totp"),
    _route("security/passkey/", "factors:add_passkey", "mfa_add_webauthn"),
    _route("security/passkey/<int:pk>/remove/", "factors:remove_passkey", "mfa_remove_webauthn"),
    _route("security/codes/", "factors:show_codes", "mfa_view_recovery_codes"),
    _route("security/codes/download/", "factors:download_codes", "mfa_download_recovery_codes"),
    _route("security/codes/new/", "factors:replace_codes", "mfa_generate_recovery_codes"),
    _route("security/sso/", "provider:start_linking", "sso_link"),
]
