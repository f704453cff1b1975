"""What the pages of this package share."""

from collections.abc import Callable
from functools import wraps
from ipaddress import ip_address

from django.conf import settings
from django.contrib import admin
from django.http import Http404, HttpRequest
from django.http.request import split_domain_port
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from broadcasts.admin.frame.pages import Response
from broadcasts.admin.logins import gate
from subscribers.labels import Label

View = Callable[..., Response]

_BARE = "telecast/logins/bare.html"


def context(request: HttpRequest, title: Label) -> dict[str, object]:
    """The menu is only for those who can use it."""
    is_inside = admin.site.has_permission(request) and not gate.must_set_up(request)
    return admin.site.each_context(request) | {
        "title": title,
        "is_inside": is_inside,
        "frame": "telecast/base.html" if is_inside else _BARE,
        "provider": settings.TELECAST_OIDC_ISSUER and settings.TELECAST_OIDC_NAME,
        "why_no_passkey": why_no_passkey(request),
    }


def show(request: HttpRequest, template: str, title: Label, **more: object) -> Response:
    return render(request, f"telecast/logins/{template}.html", context(request, title) | more)


def why_no_passkey(request: HttpRequest) -> str:
    host = split_domain_port(request.get_host())[0]
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        if request.is_secure() or host == "localhost":
            return ""
        return _("Passkeys cannot work here, because browsers allow them only over HTTPS.")
    return _(
        "Passkeys cannot work on an IP address, because a browser ties each one to a site's name. "
        "Open Telecast by its name over HTTPS, or as localhost on its own machine."
    )


def after_recent_login(view: View) -> View:
    """Guards a page that changes how someone logs in, or shows their recovery codes."""

    @wraps(view)
    def checked(request: HttpRequest, **arguments: object) -> Response:
        if not gate.is_recent(request):
            return show(request, "again", _("Log in again"))
        try:
            return view(request, **arguments)
        except Http404:  # removed already, before Back or in another tab
            return redirect("mfa_index")

    return admin.site.admin_view(checked)
