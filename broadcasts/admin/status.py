from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.translation import gettext as _

from broadcasts.admin.frame.base import ScopedAdmin
from broadcasts.admin.frame.pages import actor_of, show
from broadcasts.models import Worker
from broadcasts.monitoring import checks, workers


@admin.register(Worker)
class StatusAdmin(ScopedAdmin):
    def routes(self) -> dict[str, Any]:
        return {}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if not request.user.has_perm(self.permission("view")):
            raise PermissionDenied
        found = checks.run_all(actor_of(request).bots(), ask_telegram=request.method == "POST")
        found.sort(key=lambda check: check.passed)
        facts = {"checks": found, "workers": workers.alive(), "version": settings.TELECAST_VERSION}
        return show(request, "status", Worker, title=_("Status"), **facts)
