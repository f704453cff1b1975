"""Makes a form do one thing, however often it is submitted.

Each form carries a random key. The request that stores the key carries the form out, and its
repeats are led to the same page. The key is committed first, so that no transaction is open while
a form calls Telegram or stores a file.
"""

import json
import time
from collections.abc import Callable
from datetime import timedelta
from uuid import uuid4
from weakref import WeakKeyDictionary

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac
from django.utils.html import format_html
from django.utils.translation import gettext as _

from broadcasts.models import FormKey
from subscribers import clock
from subscribers.errors import Refusal

FIELD = "form_key"
_LONGEST_FORM = timedelta(seconds=60)  # a test send can wait half a minute for Telegram
_POLL_SECONDS = 0.05

Submit = Callable[[], HttpResponseBase]

_doubts: WeakKeyDictionary[HttpRequest, str] = WeakKeyDictionary()


def for_page(request: HttpRequest) -> str:
    """A form that comes back with errors keeps its key, unless the key is spent."""
    if doubt(request):
        return uuid4().hex
    return request.POST.get(FIELD) or uuid4().hex


def doubt(request: HttpRequest) -> str:
    """Why the form must be shown again, with what was typed, and not be carried out."""
    return _doubts.get(request, "")


def once(request: HttpRequest, submit: Submit, adds: bool) -> HttpResponseBase:
    """`adds` tells a form that makes a new row from one that may be changed and saved again."""
    if request.method != "POST" or not (given := request.POST.get(FIELD)):
        return submit()
    key = _hash([request.user.pk, request.path, given])
    same = FormKey.objects.filter(key=key)
    claim = {"request_hash": _hash_of(request), "is_running": True, "led_to": ""}
    while True:
        now = clock.now()
        row, is_new = FormKey.objects.get_or_create(key=key, defaults=claim | {"started_at": now})
        if is_new:
            return _carry_out(same, submit)
        if row.is_running and now - row.started_at < _LONGEST_FORM:
            time.sleep(_POLL_SECONDS)
        elif not row.led_to:
            words = _(
                "This form was submitted before, and may have taken effect. "
                "Check that before you submit it again."
            )
            return _ask_again(request, submit, words)
        elif row.request_hash == claim["request_hash"]:
            words = _("This form had already been submitted, so nothing was done again.")
            messages.info(request, words)
            return redirect(row.led_to)
        elif adds:
            words = format_html(
                '{} <a class="tc-link" href="{}">{}</a>',
                _("This form has already made one. Submit it again only if you want a second."),
                row.led_to,
                _("Open the first"),
            )
            return _ask_again(request, submit, words)
        elif same.filter(request_hash=row.request_hash).update(**claim, started_at=now):
            return _carry_out(same, submit)


def press_once(request: HttpRequest, press: Submit) -> HttpResponseBase:
    """Runs a list's action once, since it has no page of its own on which to ask again."""

    def press_unless_in_doubt() -> HttpResponseBase:
        if words := doubt(request):
            messages.warning(request, words)
            return redirect(request.get_full_path())
        return press()

    return once(request, press_unless_in_doubt, adds=False)


def _carry_out(claim: QuerySet[FormKey], submit: Submit) -> HttpResponseBase:
    try:
        response = submit()
    except (Refusal, PermissionDenied, Http404):
        claim.delete()
        raise
    except Exception:
        claim.update(is_running=False)
        raise
    # A page that must respond by itself, as with a secret, names its row in Content-Location.
    if led_to := response.get("Location") or response.get("Content-Location"):
        claim.update(is_running=False, led_to=led_to)
    else:
        claim.delete()  # a form with errors, or a download
    return response


def _ask_again(request: HttpRequest, submit: Submit, words: str) -> HttpResponseBase:
    _doubts[request] = words
    return submit()


def _hash_of(request: HttpRequest) -> str:
    typed = {name: values for name, values in request.POST.lists() if name != "csrfmiddlewaretoken"}
    files = [[file.name, file.size] for _name, chosen in request.FILES.lists() for file in chosen]
    return _hash([request.GET.urlencode(), typed, files])


def _hash(value: object) -> str:
    # Keyed, because a form can hold a bot's token or a person's details.
    text = json.dumps(value, sort_keys=True)
    return salted_hmac("form key", text, algorithm="sha256").hexdigest()
