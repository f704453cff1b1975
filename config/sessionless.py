"""Takes the API's calls and clicks on links past the middleware that serves only staff's pages."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve

_PREFIXES = ("/api/", "/go/")


def middleware(
    respond: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def shortcut(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(_PREFIXES):
            return respond(request)
        try:
            request.resolver_match = match = resolve(request.path_info)
        except Resolver404:
            return respond(request)
        return match.func(request, *match.args, **match.kwargs)

    return shortcut
