"""The confirmation of a later time. Every page that sets one leads here, with it in the query.

`schedule` names the schedule to change, and `also` asks for a further one. With neither, the time
is that of the campaign's page. `version` chooses between the draft and what is in use.
"""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from broadcasts.admin import previews, start_pages, when_section
from broadcasts.admin import schedules as schedule_pages
from broadcasts.admin.forms.timing import TimingForm, values_in
from broadcasts.admin.frame.pages import Response, actor_of, confirm, ids_in_query
from broadcasts.admin.next_steps import NextSteps
from broadcasts.campaigns import campaigns, plans
from broadcasts.composing import digests, examples, feed_data
from broadcasts.models import Campaign, Schedule, Version
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import beat_rows, firing, outlook, schedules
from broadcasts.sending import audience_reads
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal


def page(request: HttpRequest, campaign: Campaign) -> Response:
    actor, now = actor_of(request), clock.now()
    schedule = _schedule_meant(request, campaign)
    standing = _standing(schedule)
    earlier = outlook.of([schedule], now)[0].first if schedule.pk else None
    typed = values_in(request)
    typed["campaign"] = str(campaign.pk)
    timing = TimingForm(typed, instance=schedule, actor=actor)
    back = _way_back(request, schedule, timing)
    if not timing.is_valid():
        for name, problems in timing.errors.items():
            label = f"{timing[name].label}: " if name in timing.fields else ""
            messages.error(request, label + " ".join(map(str, problems)))
        return redirect(back)

    feed_address, steps = timing.cleaned_data["feed_address"], NextSteps(campaign, actor)
    in_use = schedules.kept_version(Schedule(campaign=campaign), now)
    wanted = request.GET.get("version", "draft" if _is_from_campaign(request) else "")
    may_use_draft = bool(steps.draft and steps.can_publish)
    keeps = bool(in_use) and not (wanted == "draft" and may_use_draft)
    proposal = start_pages.propose(campaign, keeps, actor)
    # An approver must be told of a feed, so its approval comes after the schedule.
    proposal.lacks_approval &= not (keeps or feed_address)
    digest = digests.digest([proposal.version and proposal.version.digest, standing])
    form = start_pages.start_form(request, digest)

    def perform() -> Response:
        start_pages.require_unchanged(form, digest)
        if not (version := proposal.version):
            raise Refusal(proposal.problem)
        feed = schedules.choose_feed(feed_address, campaign)
        zoned = [version] if schedule.local_time else []
        with audience_reads.ahead([], zoned), transaction.atomic():
            locked = approvals.lock(campaign)
            current = _schedule_meant(request, locked)
            if current.pk:
                current = firing.lock(current.pk) or current
            again = start_pages.propose(locked, keeps, actor).version
            start_pages.require_unchanged(
                form, digests.digest([again and again.digest, _standing(current)])
            )
            stored = _store(timing, version, feed, actor)
        if stored != schedule:
            words = _("The campaign already has this schedule for those times, so none was added.")
            messages.warning(request, words)
        else:
            messages.success(request, _("Scheduled: %s.") % timing.rule.in_words(stored.local_time))
        return redirect(address(campaign if _is_from_campaign(request) else stored))

    def context() -> dict[str, object]:
        found = outlook.of_edit(schedule, timing.rule, proposal.version, now, feed_address)
        first = found.first
        if first:
            proposal.describe(found, feed_data.EXAMPLE if feed_address else None)
        if proposal.details and feed_address:
            _show_feed(proposal, feed_address)
        other = request.GET.copy()
        other["version"] = "published" if not keeps else "draft"
        has_changes = bool(in_use and (not steps.draft or steps.draft.digest != in_use.digest))
        return schedule_pages.next_times(found) | {
            "proposals": [proposal],
            "blocked": proposal.lacks_approval or bool(proposal.problem),
            "first": first,
            "moved_from": earlier if earlier and first and earlier.due_at != first.due_at else None,
            "has_changes": has_changes,
            "keeps": keeps,
            "other_version": f"?{other.urlencode()}" if may_use_draft else "",
        }

    title = _("Ready to schedule?")
    return confirm(request, campaign, perform, form, "send", context, title=title, back=back)


def _show_feed(proposal: start_pages.Proposal, feed_address: str) -> None:
    """A feed that the campaign has already is in its previews anyway."""
    try:
        feed = schedules.choose_feed(feed_address, proposal.campaign).unsaved_feed()
        if proposal.version and feed and feed.newest:
            newest = examples.of_feed(feed, proposal.version)
            proposal.details["previews"] = shown = previews.of_version(
                proposal.version, data=newest
            )
            for preview in shown:
                preview.is_example = True
    except Refusal as problem:
        proposal.problem = str(problem)


def _store(
    timing: TimingForm, version: Version, feed: schedules.FeedChoice, actor: Actor
) -> Schedule:
    schedule, campaign = timing.instance, version.campaign
    kept = schedules.kept_version(schedule, clock.now())
    is_new_version = kept is not None and kept.digest != version.digest
    # A version is checked against the schedules, so a feed's message needs its feed first.
    if is_new_version and not feed.address:
        campaigns.publish(version, actor)
    if not schedule.pk:
        schedule = schedules.add_unless_present(schedule, timing.rule, actor, feed)
    elif timing.has_changed():
        schedules.save(schedule, timing.rule, actor, feed)
    if is_new_version and feed.address:
        campaigns.publish(version, actor, before_approval=True)
    plans.fulfil(campaign)
    return schedule


def _is_from_campaign(request: HttpRequest) -> bool:
    return not {"schedule", "also"} & set(request.GET)


def _schedule_meant(request: HttpRequest, campaign: Campaign) -> Schedule:
    if ids := ids_in_query(request, "schedule"):
        return get_object_or_404(beat_rows.with_rows(campaign.schedules.all()), pk=ids[0])
    if _is_from_campaign(request) and (found := when_section.schedules_of(campaign)):
        return found[0].schedule
    return Schedule(campaign=campaign)


def _standing(schedule: Schedule) -> list[str]:
    """Changes when the schedule is made, moved or fired, each of which needs a fresh look."""
    return [str(schedule.pk), schedule.fingerprint, str(schedule.next_due_at)]


def _way_back(request: HttpRequest, schedule: Schedule, timing: TimingForm) -> str:
    if _is_from_campaign(request):
        return address(schedule.campaign, "change", when="later", **timing.query())
    if schedule.pk:
        return address(schedule)
    return address(Schedule, "add", campaign=schedule.campaign_id, **timing.query())
