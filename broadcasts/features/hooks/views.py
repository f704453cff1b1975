"""The address of a hook. Its secret is the whole proof, so that any tool can call it."""

import math
from functools import partial

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from broadcasts.api.errors import Problem
from broadcasts.features.hooks import bodies, hooks
from subscribers.errors import KeyReused, Refusal

_STATUSES: dict[type[Refusal], int] = {
    bodies.Unreadable: 400,
    hooks.Ownerless: 403,
    KeyReused: 409,
    bodies.TooLarge: 413,
    hooks.OverLimit: 429,
    hooks.Busy: 503,  # because Alertmanager retries a 5xx, and not a 429
}


@csrf_exempt
@require_POST
def call(request: HttpRequest, secret: str) -> HttpResponse:
    if not (hook := hooks.find(secret)):
        return Problem(404, "There is no such hook.").response
    key = request.headers.get("Idempotency-Key", "")
    try:
        run, is_new = hooks.call(hook, partial(bodies.as_data, request), key)
    except hooks.OverLimit as problem:
        wait = {"Retry-After": str(math.ceil(problem.wait.total_seconds()))}
        return Problem(_STATUSES[type(problem)], str(problem), headers=wait).response
    except RecursionError:  # in hashing a body that could just be read
        return Problem(400, "The body is nested too deep.").response
    except Refusal as problem:
        return Problem(_STATUSES.get(type(problem), 422), str(problem)).response
    return JsonResponse({"id": run.pk}, status=201 if is_new else 200)
