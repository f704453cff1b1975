"""Takes the API's calls and clicks on links past the middleware that serves only staff's pages."""

from collections.abc import Callable
from functools import lru_cache

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve

_PREFIXES = ("/api/", "/go/")
# Django tries the routes one by one, and programs call the same few addresses again and again.
_resolve = lru_cache(32)(resolve)


def middleware(
    respond: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def shortcut(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(_PREFIXES):
            return respond(request)
        try:
            request.resolver_match = match = _resolve(request.path_info)
        except Resolver404:
            return respond(request)
        return match.func(request, *match.args, **match.kwargs)

    return shortcut
