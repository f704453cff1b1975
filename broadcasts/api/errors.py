"""Gives every error under /api/v1/ one shape."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import pydantic
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI, Schema, errors

from broadcasts.botapi import limits
from broadcasts.team import api_keys
from broadcasts.team.actors import MakerLacksRight, MissingRight
from subscribers.errors import KeyReused, Refusal
from subscribers.external_ids import Disagreement

PREFIX = "api/v1/"
MOST_BODY_BYTES = 2_621_440

Shape = TypeVar("Shape", bound=Schema)


class Error(Schema):
    field: str | None
    message: str


class Errors(Schema):
    errors: list[Error]


class Problem(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        field: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        self.response = _response(status, [(field, message)], headers)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except Refusal as problem:
        raise Problem(422, str(problem), field) from None


def validated(shape: type[Shape], fields: object) -> Shape:
    """Refuses them as it would refuse a request's body."""
    try:
        return shape.model_validate(fields)
    except pydantic.ValidationError as error:
        found = [{**each, "loc": ("body", "", *each["loc"])} for each in error.errors()]
        raise errors.ValidationError(found) from None


def install(api: NinjaAPI) -> None:
    def handle(kind: type[Exception], respond: Callable[[Any], HttpResponse]) -> None:
        api.add_exception_handler(kind, lambda request, error: respond(error))

    handle(Problem, lambda problem: problem.response)
    handle(Refusal, lambda error: _response(422, [(None, str(error))]))
    handle(Disagreement, lambda error: _response(409, [("external_id", str(error))]))
    handle(KeyReused, lambda error: _response(409, [("Idempotency-Key", str(error))]))
    handle(
        PermissionDenied, lambda error: _response(403, [(None, "The key lacks this permission.")])
    )
    handle(MissingRight, lambda error: _response(403, [(None, _lack_of(error.permission))]))
    handle(MakerLacksRight, lambda error: _response(403, [(None, str(error))]))
    handle(errors.HttpError, lambda error: _response(error.status_code, [(None, str(error))]))
    handle(
        errors.AuthenticationError,
        lambda error: _response(401, [("Authorization", "Give a valid key, as “Bearer KEY”.")]),
    )
    handle(
        errors.ValidationError,
        lambda error: _response(422, list(map(_problem, error.errors[:100]))),
    )


def middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Refuses a large body unread, and reshapes the errors that Django returns by itself."""

    def guard(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(f"/{PREFIX}"):
            return get_response(request)
        most = MOST_BODY_BYTES
        if request.path_info.endswith("/files") and request.content_type == "multipart/form-data":
            most += limits.FILE_BYTES
        if int(request.META.get("CONTENT_LENGTH") or 0) > most:
            return _response(413, [(None, f"A body may have at most {most} bytes.")])
        response = get_response(request)
        if response.status_code < 400 or isinstance(response, JsonResponse):
            return response
        allow = {"Allow": response["Allow"]} if "Allow" in response else None
        return _response(response.status_code, [(None, response.reason_phrase)], allow)

    return guard


def _lack_of(permission: str) -> str:
    if right := api_keys.right_for(permission):
        return f"The key lacks the right “{right}”."
    return "No key may do this: use the admin."


def _problem(error: dict[str, Any]) -> tuple[str | None, str]:
    location = error["loc"]
    field = ".".join(map(str, location[2 if location[0] == "body" else 1 :]))
    if not field and error["type"] == "missing":
        return None, "This request needs a JSON body."
    return field or None, error["msg"].removeprefix("Value error, ")


def _response(
    status: int, problems: list[tuple[str | None, str]], headers: dict[str, str] | None = None
) -> JsonResponse:
    body = {"errors": [{"field": field, "message": message} for field, message in problems]}
    return JsonResponse(body, status=status, headers=headers)
