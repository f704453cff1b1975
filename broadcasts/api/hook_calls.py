"""The address of a hook. Its secret is the whole proof, so that any tool can call it."""

import json
import math
from functools import partial

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from broadcasts import hooks
from broadcasts.api.errors import Problem
from subscribers.errors import KeyReused, Refusal

MOST_BYTES = 2**20


class TooLarge(Refusal):
    pass


class NotJson(Refusal):
    pass


_STATUSES: dict[type[Refusal], int] = {
    NotJson: 400,
    hooks.Ownerless: 403,
    KeyReused: 409,
    TooLarge: 413,
}


@csrf_exempt
@require_POST
def call(request: HttpRequest, secret: str) -> HttpResponse:
    if not (hook := hooks.find(secret)):
        return Problem(404, "There is no such hook.").response
    key = request.headers.get("Idempotency-Key", "")
    try:
        run, is_new = hooks.call(hook, partial(_body, request), key)
    except hooks.OverLimit as problem:
        wait = {"Retry-After": str(math.ceil(problem.wait.total_seconds()))}
        return Problem(429, str(problem), headers=wait).response
    except RecursionError:  # in reading the body, or in hashing it
        return Problem(400, "The body is nested too deep.").response
    except Refusal as problem:
        return Problem(_STATUSES.get(type(problem), 422), str(problem)).response
    return JsonResponse({"id": run.pk}, status=201 if is_new else 200)


def _body(request: HttpRequest) -> object:
    """Whatever its Content-Type says, since many tools get that wrong."""
    # gunicorn's own stream also gives a body that comes in chunks, which Django takes for empty.
    is_chunked = (
        request.META.get("wsgi.input_terminated") and "Content-Length" not in request.headers
    )
    body = (request.META["wsgi.input"] if is_chunked else request).read(MOST_BYTES + 1)
    if len(body) > MOST_BYTES:
        raise TooLarge(_("A hook's body may have at most 1 MB."))
    try:
        return json.loads(body)
    except ValueError:
        raise NotJson(_("The body is not JSON.")) from None
