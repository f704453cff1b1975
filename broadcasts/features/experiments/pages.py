"""An A/B test on its run's page, and the picking of its winner."""

from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from broadcasts.admin import post_tabs
from broadcasts.admin.frame.pages import Response, actor_of, confirm, page
from broadcasts.campaigns import runs
from broadcasts.composing import posts
from broadcasts.features.experiments import ab_tests
from broadcasts.models import Run
from broadcasts.runtime.admin_urls import address
from subscribers.errors import Refusal


@page("broadcasts.view_run")
def test(request: HttpRequest, run: Run) -> Response:
    """Apart from the live report, since it reads the whole run."""
    result, rows = _result(run), []
    for arm in result.arms:
        rate = arm.rate(result.measure)
        rows.append((arm, rate.hits, [100 * share for share in (rate.share, *rate.interval)]))
    context = {
        "run": run,
        "result": result,
        "rows": rows,
        "winner": "" if run.winner is None else posts.arm_name(run.winner),
        "lists_people": not run.cleaned and request.user.has_perm("broadcasts.view_delivery"),
    }
    return render(request, "telecast/experiments/ab_test.html", context)


@page("broadcasts.control_run")
def pick_winner(request: HttpRequest, run: Run) -> Response:
    result, arm = _result(run), post_tabs.place_in_query(request).arm
    if arm >= len(result.arms):
        raise Refusal(_("The test has no such variant."))
    name = posts.arm_name(arm)

    def perform() -> Response:
        runs.pick_winner(run, arm, actor_of(request))
        messages.success(request, _("%s goes to everyone who is left.") % name)
        return redirect(address(run))

    return confirm(
        request,
        run,
        perform,
        title=_("Send “%s” to the rest?") % name,
        text=result.in_words,
        warning=_("Everyone who has had no variant yet gets this one. This cannot be undone."),
        button=_("Send it to the rest"),
    )


def _result(run: Run) -> ab_tests.Result:
    if not (result := ab_tests.of(run)):
        raise Refusal(_("Run %d has no A/B test.") % run.pk)
    return result
