"""The card on a run's page, which refreshes itself apart from the live report."""

from django.http import HttpRequest
from django.shortcuts import render

from broadcasts.admin.frame.pages import Response, page
from broadcasts.features.control import cards
from broadcasts.models import Run
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


@page("broadcasts.view_run")
def control_group(request: HttpRequest, run: Run) -> Response:
    if not run.control:
        raise Refusal(_("Run %d has no control group.") % run.pk)
    return render(request, "telecast/control/run_card.html", {"run": run, **cards.of_run(run)})
