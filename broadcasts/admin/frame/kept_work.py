"""The server's half of kept-work.js, which keeps what was typed through Back and a login.

The browser posts what it kept, and the page is drawn as it is after a form error. So whatever a
page can show again after an error, such as added rows, it can also put back.
"""

from collections.abc import Callable
from functools import wraps
from urllib.parse import urlsplit, urlunsplit

from django import forms
from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from broadcasts.admin.frame import form_keys, form_values, stale

FIELD = "_put_back"

View = Callable[..., HttpResponseBase]


def is_put_back(request: HttpRequest) -> bool:
    return FIELD in request.POST


def disarm(request: HttpRequest) -> None:
    """Turns the request into a GET, which cannot make any page act."""
    if is_put_back(request):
        request.method = "GET"


def hide_errors(form: forms.BaseForm) -> None:
    """Nobody has submitted it, so it may be half filled in."""
    for each in (form, *form_values.part_forms(form)):
        each.errors.clear()
    for formset in form_values.formsets(form):
        formset.non_form_errors().clear()
        for row in formset:
            row.errors.clear()


def typed_texts(request: HttpRequest) -> list[str]:
    """What is worth copying from a form that cannot be shown again: its words, and no switches."""
    own = ("csrfmiddlewaretoken", form_keys.FIELD, stale.FIELD)
    texts = [text for name, text in request.POST.dict().items() if name not in own]
    return [text for text in texts if text not in ("", "on", "-") and not text.isdigit()]


def returning_after_login(view: View) -> View:
    """A button may post to an address that has no page, so the login leads to where it was."""

    @wraps(view)
    def checked(request: HttpRequest, **arguments: object) -> HttpResponseBase:
        if request.method == "POST" and not admin.site.has_permission(request):
            return to_login(request)
        return view(request, **arguments)

    return checked


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    is_own_page = request.path.startswith(reverse("admin:index"))
    is_login = request.path == reverse("admin:login")
    if is_own_page and not is_login and not admin.site.has_permission(request):
        return to_login(request)  # the browser has dropped its cookies
    return render(request, "403_csrf.html", {"reason": reason}, status=403)


def to_login(request: HttpRequest) -> HttpResponseBase:
    came_from = request.headers.get("Referer") if request.method == "POST" else None
    page = urlsplit(came_from or request.get_full_path())
    return redirect_to_login(urlunsplit(("", "", page.path, page.query, "")))
