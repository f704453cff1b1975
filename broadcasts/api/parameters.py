"""Refuses a parameter that a route would ignore: a misspelt filter would select everything."""

import functools
import inspect
import json
from collections import Counter
from collections.abc import Callable
from typing import Any, cast

from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from ninja import NinjaAPI
from ninja.operation import Operation

from broadcasts.api.errors import Problem

View = Callable[..., object]


def install(api: NinjaAPI) -> None:
    """The check covers every route of the API, whenever that is added."""

    def guard(run: View) -> View:
        # Only this hook is told the route. The check goes around its view, after authentication.
        operation = cast(Operation, inspect.unwrap(run).__self__)
        operation.view_func = _checking(operation)
        return run

    api.add_decorator(guard, mode="view")


def _checking(operation: Operation) -> View:
    view, lists = operation.view_func, set[str]()
    known: dict[str, list[str]] = {}
    for model in operation.models:
        names = getattr(model, "__ninja_flatten_map__", {}) or model.model_fields
        known[model.__ninja_param_source__] = list(names)
        lists.update(getattr(model, "__ninja_collection_fields__", []))
    in_form = [*known.get("file", []), *known.get("form", [])]

    def check(given: Counter[str], taken: list[str], place: str) -> None:
        for name, count in given.items():
            if name not in taken:
                words = f"only {', '.join(taken)}" if taken else "none"
                raise Problem(
                    422, f"There is no such parameter. This route takes {words} {place}.", name
                )
            if count > 1 and name not in lists:
                raise Problem(422, "Give this parameter once.", name)

    @functools.wraps(view)
    def checked(request: HttpRequest, **arguments: object) -> object:
        check(_counted(request.GET), known.get("query", []), "in its address")
        if "body" not in known:  # a schema refuses unknown fields by itself
            check(_body_fields(request), in_form, "in its body")
        return view(request, **arguments)

    return checked


def _counted(given: "MultiValueDict[str, Any]") -> Counter[str]:
    return Counter({name: len(given.getlist(name)) for name in given})


def _body_fields(request: HttpRequest) -> Counter[str]:
    if request.method == "POST" and request.content_type == "multipart/form-data":
        return _counted(request.POST) + _counted(request.FILES)
    try:
        return Counter((json.loads(request.body or "{}") or {}).keys())
    except (ValueError, AttributeError, RecursionError):
        raise Problem(422, "This route takes no such body.") from None
