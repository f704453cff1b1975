"""The confirmation that makes a newsletter's issue ready for its slot."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts import registry
from broadcasts.admin import start_pages
from broadcasts.admin.frame.pages import Response, actor_of, confirm
from broadcasts.campaigns import campaigns
from broadcasts.composing import digests
from broadcasts.models import Campaign, Issue
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, issues, outlook
from broadcasts.team import descriptions
from subscribers import clock
from subscribers.errors import Refusal


def page(request: HttpRequest, campaign: Campaign, issue: Issue) -> Response:
    actor, (found, slot) = actor_of(request), outlook.of_issue(issue, clock.now())
    if not slot or slot.is_skipped or slot.is_sent:
        raise Refusal(_("Its slot will not send it. Open the schedule to see why."))
    proposal = start_pages.propose(campaign, False, actor)
    digest = digests.digest([proposal.version and proposal.version.digest, str(issue.due_at)])
    form = start_pages.start_form(request, digest)

    @transaction.atomic
    def perform() -> Response:
        start_pages.require_unchanged(form, digest)
        if not proposal.version:
            raise Refusal(proposal.problem)
        firing.lock(issue.schedule_id)
        if not issues.waiting_as(campaign, clock.now()):
            raise Refusal(_("It is not waiting for a slot."))
        campaigns.publish(proposal.version, actor)
        messages.success(request, _("Scheduled: %s.") % descriptions.value(slot.starts_at))
        return redirect(address(issue.schedule))

    def context() -> dict[str, object]:
        found.first = slot  # the time that is forecast
        _check_text(proposal, issue.schedule.campaign)
        proposal.describe(found)
        is_blocked = proposal.lacks_approval or bool(proposal.problem)
        return {"proposals": [proposal], "blocked": is_blocked, "first": slot}

    title = _("Ready to schedule?")
    return confirm(request, campaign, perform, form, "newsletters/confirm", context, title=title)


def _check_text(proposal: start_pages.Proposal, pattern: Campaign) -> None:
    if not (version := proposal.version):
        return
    try:
        for check in registry.added().publish_checks:
            check(version)
    except Refusal as problem:
        proposal.problem = str(problem)
    if pattern.first_part.text and proposal.campaign.first_part.text == pattern.first_part.text:
        words = _("Its text is still that of the pattern, “%s”. Did you mean to write a new one?")
        proposal.warnings.append(words % pattern)
