"""What the admin's own pages are made of: routes, confirmations, toolbars and downloads."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Model
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header

from broadcasts.admin.frame import form_keys, kept_work, stale
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import Actor
from subscribers import spreadsheets
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.models import Bot, Route

Response = HttpResponseBase
View = TypeVar("View", bound=Callable[..., Response])

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@dataclass(frozen=True)
class Page:
    permission: str | tuple[str, ...]  # of several, any one
    of_object: bool
    post_only: bool
    only_reads: bool = False

    def admits(self, request: HttpRequest) -> bool:
        names = (self.permission,) if isinstance(self.permission, str) else self.permission
        return any(map(request.user.has_perm, names))


@dataclass(frozen=True)
class Tool:
    """A button, shown to those who have its permission."""

    label: Label
    address: str
    permission: str
    primary: bool = False
    posts: bool = False
    then: str = ""  # if given, it saves the page's form first, and posts this as `_then`


PAGES: dict[object, Page] = {}  # by the views that `page` has marked


def page(
    permission: str | tuple[str, ...],
    *,
    of_object: bool = True,
    post_only: bool = False,
    only_reads: bool = False,
) -> Callable[[View], View]:
    """Route to a method of a `ScopedAdmin`, or to one of a feature's `views`, under its name.

    `only_reads` is for a preview, which is posted another form's fields and must not use its key.
    """

    def mark(view: View) -> View:
        PAGES[view] = Page(permission, of_object, post_only, only_reads)
        return view

    return mark


def user_of(request: HttpRequest) -> User:
    """The admin's pages are only shown to someone who has logged in."""
    return cast(User, request.user)


def actor_of(request: HttpRequest) -> Actor:
    return Actor.of_user(Route.ADMIN, request.user)


def bot_in_query(request: HttpRequest) -> Bot:
    return get_object_or_404(actor_of(request).bots(), pk__in=ids_in_query(request, "bot"))


def ids_in_query(request: HttpRequest, name: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,18}", request.GET.get(name, ""))]


def allowed(request: HttpRequest, tools: Iterable[Tool]) -> list[Tool]:
    return [tool for tool in tools if request.user.has_perm(tool.permission)]


def show(
    request: HttpRequest, template: str, subject: Model | type[Model], /, **context: object
) -> Response:
    request.current_app = admin.site.name
    original = subject if isinstance(subject, Model) and subject.pk else None
    common = admin.site.each_context(request) | {
        "opts": subject._meta,
        "original": original,
        "title": original or subject._meta.verbose_name,
        "back": address(original or subject._meta.model),
    }
    return render(request, f"telecast/{template}.html", common | form_state(request) | context)


def form_state(request: HttpRequest) -> dict[str, object]:
    """What parts/form_state.html needs."""
    return {
        "form_key": form_keys.for_page(request),
        "posted_key": request.POST.get(form_keys.FIELD, ""),
        "doubt": form_keys.doubt(request),
        "comparison": stale.comparison_of(request),
        "is_put_back": kept_work.is_put_back(request),
    }


def posted(request: HttpRequest) -> dict[str, Any]:
    """Arguments that bind a form to what was typed, if anything was."""
    if request.method == "POST" or kept_work.is_put_back(request):
        found = stale.comparison_of(request)
        return {"data": found.data, "files": found.files}
    return {}


def must_ask_again(request: HttpRequest) -> bool:
    return bool(form_keys.doubt(request)) or stale.comparison_of(request).is_stale


def confirm(
    request: HttpRequest,
    subject: Model | type[Model],
    perform: Callable[[], Response],
    form: forms.BaseForm | None = None,
    template: str = "confirm",
    costly_context: Callable[[], dict[str, object]] = dict,
    /,
    **context: object,
) -> Response:
    """Ask on GET, and perform on POST. A refusal returns to the form with what was typed."""
    form = form or forms.Form(**posted(request))
    if kept_work.is_put_back(request):
        kept_work.hide_errors(form)
    elif request.method == "POST" and not must_ask_again(request) and form.is_valid():
        try:
            return perform()
        except Refusal as problem:
            form.add_error(None, str(problem))
    return show(request, template, subject, form=form, **context, **costly_context())


def download(rows: Iterable[spreadsheets.Row], name: str, file_format: str) -> Response:
    content = spreadsheets.as_xlsx(rows) if file_format == "xlsx" else _marked_csv(rows)
    return attachment(content, name, file_format)


def attachment(content: Iterable[bytes] | Iterable[str], name: str, file_format: str) -> Response:
    kind = _XLSX if file_format == "xlsx" else "text/csv; charset=utf-8"
    response = StreamingHttpResponse(content, content_type=kind)
    disposition = content_disposition_header(True, f"{name}.{file_format}")
    response["Content-Disposition"] = disposition or ""
    return response


def _marked_csv(rows: Iterable[spreadsheets.Row]) -> Iterable[str]:
    yield "\ufeff"  # without it Excel assumes a legacy encoding
    yield from spreadsheets.as_csv(rows)
