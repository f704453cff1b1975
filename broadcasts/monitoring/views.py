"""The routes for load balancers and Prometheus."""

import secrets

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from broadcasts.monitoring import checks
from broadcasts.monitoring import metrics as prometheus


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok", content_type="text/plain")


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """The broker is left out: without it the admin still works, and what staff start is kept."""
    failed = " ".join(check.key for check in checks.storage() if not check.passed)
    return HttpResponse(failed or "ok", content_type="text/plain", status=503 if failed else 200)


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.TELECAST_METRICS_TOKEN:
        raise Http404
    given = request.headers.get("Authorization", "").encode()
    if not secrets.compare_digest(given, f"Bearer {settings.TELECAST_METRICS_TOKEN}".encode()):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(prometheus.render(), content_type=CONTENT_TYPE_PLAIN_0_0_4)
