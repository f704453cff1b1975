"""Shows the admin's times in each person's own zone: their browser's, unless they choose one."""

from collections.abc import Callable

from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame import kept_work
from broadcasts.admin.frame.forms import Form, ZoneField
from broadcasts.admin.frame.pages import Response, form_state, posted
from subscribers import zones

_CHOSEN = "chosen_zone"
# zone.js writes these two: a cookie, and a field of each form that holds a time.
_OF_BROWSER, _OF_PAGE = "browser_zone", "page_zone"


class ZoneForm(Form):
    zone = ZoneField(
        label=_("Show times in"),
        empty_label=_("This browser's time zone"),
        help_text=_("It changes only what you see in this browser, and not when anything is sent."),
    )


def middleware(respond: Callable[[HttpRequest], Response]) -> Callable[[HttpRequest], Response]:
    def in_their_zone(request: HttpRequest) -> Response:
        if not request.path.startswith(reverse("admin:index")):
            return respond(request)
        with timezone.override(_zone_of(request)):
            return respond(request)

    return in_their_zone


def script(request: HttpRequest) -> str:
    """The address of zone.js, which tells it the zone that the page is written in."""
    query = {"zone": timezone.get_current_timezone_name()}
    if request.method == "GET" and _CHOSEN not in request.COOKIES:
        query["reload"] = "yes"
    return f"{static('telecast/zone.js')}?{urlencode(query)}"


def of_browser(request: HttpRequest) -> str:
    """The browser's zone, or else the zone that the page is written in."""
    return zones.find(request.COOKIES.get(_OF_BROWSER, "")) or timezone.get_current_timezone_name()


def account_links(request: HttpRequest) -> list[dict[str, object]]:
    label = _("Time zone: %s") % timezone.get_current_timezone_name()
    return [
        {"title": label, "link": reverse("own_zone")},
        {"title": _("Password and second factor"), "link": reverse("mfa_index")},
    ]


def choose(request: HttpRequest) -> Response:
    form = ZoneForm(initial={"zone": request.COOKIES.get(_CHOSEN)}, **posted(request))
    home = reverse("admin:index")
    if kept_work.is_put_back(request) or not form.is_valid():
        words = {"title": _("Time zone"), "button": _("Save"), "form": form, "back": home}
        common = admin.site.each_context(request) | form_state(request)
        return render(request, "telecast/confirm.html", common | words)
    messages.success(request, _("Saved."))
    response = redirect(home)
    if zone := form.cleaned_data["zone"]:
        response.set_cookie(_CHOSEN, zone, settings.LANGUAGE_COOKIE_AGE, samesite="Lax")
    else:
        response.delete_cookie(_CHOSEN)
    return response


def _zone_of(request: HttpRequest) -> str | None:
    """A typed time means what its page said, even if another tab has changed the zone since."""
    cookies = request.COOKIES
    for name in (request.POST.get(_OF_PAGE), cookies.get(_CHOSEN), cookies.get(_OF_BROWSER)):
        if name and (zone := zones.find(name)):
            return zone
    return None
