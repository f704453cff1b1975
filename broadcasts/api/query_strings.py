"""Refuses a query parameter that a route would ignore: a misspelt filter would list everything."""

import functools
import inspect
from collections.abc import Callable
from typing import cast

from django.http import HttpRequest, QueryDict
from ninja import NinjaAPI
from ninja.operation import Operation

from broadcasts.api.errors import Problem

View = Callable[..., object]

# The first release ignored unknown parameters, so its routes still do. Never add to this.
_TOLERANT = {
    "/bots": "GET",
    "/bots/{bot}/broadcasts": "POST",
    "/bots/{bot}/campaigns": "POST",
    "/bots/{bot}/subscribers": "GET POST",
    "/bots/{bot}/subscribers/{chat_id}": "GET PUT DELETE",
    "/bots/{bot}/subscribers/{chat_id}/start": "POST",
    "/bots/{bot}/subscribers/{chat_id}/tags": "POST",
    "/bots/{bot}/subscribers/{chat_id}/unsubscribe": "POST",
    "/campaigns/{campaign_id}": "GET PUT",
    "/campaigns/{campaign_id}/check": "POST",
    "/campaigns/{campaign_id}/files": "POST DELETE",
    "/campaigns/{campaign_id}/publish": "POST",
    "/campaigns/{campaign_id}/request-approval": "POST",
    "/campaigns/{campaign_id}/schedules": "POST",
    "/campaigns/{campaign_id}/send": "POST",
    "/runs/{run_id}": "GET",
    "/runs/{run_id}/cancel": "POST",
    "/runs/{run_id}/correct": "POST",
    "/runs/{run_id}/deliveries": "GET",
    "/runs/{run_id}/pause": "POST",
    "/runs/{run_id}/recall": "POST",
    "/runs/{run_id}/resend-unknown": "POST",
    "/runs/{run_id}/resume": "POST",
    "/runs/{run_id}/retry": "POST",
}
_RELEASED_NAMES = {"after", "limit", "state"}  # on those routes, the last of several counts


def install(api: NinjaAPI) -> None:
    """It covers every route of the API, whenever that is added."""

    def guard(run: View) -> View:
        # Only this hook is told the route. The check goes around its view, after authentication.
        operation = cast(Operation, inspect.unwrap(run).__self__)
        operation.view_func = _checking(operation)
        return run

    api.add_decorator(guard, mode="view")


def _checking(operation: Operation) -> View:
    view, known, lists = operation.view_func, list[str](), set[str]()
    for model in operation.models:
        if model.__ninja_param_source__ == "query":
            known += getattr(model, "__ninja_flatten_map__", {})
            lists.update(getattr(model, "__ninja_collection_fields__", []))
    is_tolerant = set(operation.methods) <= set(_TOLERANT.get(operation.path, "").split())

    def check(query: QueryDict) -> None:
        for name, values in query.lists():
            if is_tolerant and (name not in known or name in _RELEASED_NAMES):
                continue
            if name not in known:
                taken = f"only {', '.join(known)}" if known else "none"
                raise Problem(422, f"There is no such parameter. This route takes {taken}.", name)
            if len(values) > 1 and name not in lists:
                raise Problem(422, "Give this parameter once.", name)

    @functools.wraps(view)
    def checked(request: HttpRequest, **arguments: object) -> object:
        check(request.GET)
        return view(request, **arguments)

    return checked
