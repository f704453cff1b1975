"""The page on which staff correct what a run has sent."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts import amendments
from broadcasts.admin import previews
from broadcasts.admin.forms.campaigns import StartForm
from broadcasts.admin.pages import Response, actor_of, confirm, posted
from broadcasts.composing import versions
from broadcasts.models import Delivery, Run
from broadcasts.reporting.summary import Summary
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from subscribers.errors import Refusal


def correct(request: HttpRequest, run: Run) -> Response:
    actor, version = actor_of(request), versions.draft(run.campaign)
    to_approve = amendments.version_to_approve(run, version)
    lacks_approval = approvals.is_missing(to_approve)
    offers_bypass = lacks_approval and actor.may("broadcasts.bypass_approval")
    initial = {"digest": version.digest}
    form = StartForm(initial=initial, offers_bypass=offers_bypass, **posted(request))

    def perform() -> Response:
        if "_request" in request.POST:
            _require_unchanged(form, version.digest)
            amendments.request_approval(run, actor)
            return redirect(address(run, "correct"))
        key, reason = form.key(f"correct:{run.pk}"), form.cleaned_data["bypass_reason"]
        if not (child := Run.objects.filter(key=key).first()):
            _require_unchanged(form, version.digest)
            child, _new = amendments.correct(run, version, key, actor, reason)
        return redirect(address(child))

    def context() -> dict[str, object]:
        try:
            amendments.require_right_to_correct(run, actor)
            amendments.check_correction(run, version)
        except PermissionDenied:
            words = _("This run is urgent or paid, so correcting it needs the right to send that.")
            return {"obstacle": words}
        except Refusal as problem:
            return {"obstacle": problem}
        after = amendments.as_correction(run, version)
        return {
            "before": previews.of_version(run.version),
            "after": previews.of_version(after),
            "approval": approvals.of(to_approve).first(),
            "lacks_approval": lacks_approval,
            **reach(run),
        }

    return confirm(request, run, perform, form, "correct", context, title=_("Correct"))


def _require_unchanged(form: StartForm, digest: str) -> None:
    if form.cleaned_data["digest"] != digest:
        form.data = form.data.dict() | {"digest": digest}  # type: ignore[attr-defined]
        raise Refusal(_("The campaign was edited meanwhile. Read it again before you send it."))


def reach(run: Run) -> dict[str, object]:
    summary = Summary(run)
    unknown = summary.counts[Delivery.State.UNKNOWN]
    return {"sent": summary.counts[Delivery.State.SENT], "open": summary.open, "unknown": unknown}
