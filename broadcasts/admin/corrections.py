"""The page on which staff correct what a run has sent."""

import re
from contextlib import suppress
from dataclasses import replace

from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from broadcasts.admin import composer
from broadcasts.admin.forms.corrections import CorrectionForm
from broadcasts.admin.frame.pages import Response, actor_of, confirm, posted
from broadcasts.campaigns import amendment_checks, amendments, send_checks
from broadcasts.composing import digests, liquid_syntax, markup, posts, versions
from broadcasts.composing.message import Message
from broadcasts.models import Approval, Campaign, Delivery, Run, Version
from broadcasts.reporting.summary import Summary
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, changes, descriptions
from broadcasts.team.changes import Change
from subscribers.errors import Refusal

_LINK = re.compile(r'<a href="([^<>]*)">(.*?)</a>', re.DOTALL)


def correct(request: HttpRequest, run: Run) -> Response:
    actor = actor_of(request)
    if not send_checks.may_send_such(run, actor):
        raise Refusal(
            _("This run is urgent or paid, so correcting it needs the right to send that.")
        )
    amendment_checks.check_correctable(run)
    start, asked = _start(request, run)
    digest = _digest(run, start)
    needs_approval = run.bot.requires_approval
    form = CorrectionForm(
        run=run,
        start=start,
        initial={"digest": digest},
        offers_bypass=needs_approval and actor.may("broadcasts.bypass_approval"),
        **posted(request),
    )

    def perform() -> Response:
        version = _version(run, form.compose())
        key = form.key(f"correct:{run.pk}:{digests.digest(form.cleaned_data['digest'])}")
        first = Run.objects.filter(key=key).first()
        if first and first.version.message == version.message:
            return redirect(address(first))
        _require_unchanged(form, digest)
        if Message.of(version) == Message.of(run.version):
            raise Refusal(_("Nothing has been changed yet."))
        amendment_checks.check_correction(run, version)
        for part in form.sent_parts.values():
            part.store_files()
        if "_request" in request.POST:
            amendments.request_approval(run, actor, version)
            return redirect(address(run, "correct"))
        reason = form.cleaned_data["bypass_reason"]
        return redirect(address(amendments.correct(run, version, key, actor, reason)[0]))

    def context() -> dict[str, object]:
        sent, draft = Message.of(run.version), _from_draft(run)
        to_approve = amendments.version_to_approve(run, _version(run, start))
        return {
            "may_edit": True,
            "asked": asked,
            "is_as_sent": start == sent,
            "offers_draft": draft not in (None, sent, start),
            "can_change_files": sent.files and not amendment_checks.has_reached_anyone(run),
            "lacks_approval": approvals.is_missing(to_approve),
            **reach(run),
        }

    title = _("Correct “%s”") % run
    return confirm(request, run, perform, form, "correct", context, title=title)


def preview(request: HttpRequest, run: Run) -> Response:
    start, _asked = _start(request, run)
    form = CorrectionForm(request.POST, run=run, start=start, is_preview=True)
    form.is_valid()
    if "count" in request.GET:
        return composer.count(request, form)
    context = composer.describe(request, form)
    with suppress(Refusal):  # the preview names the fault
        context["changes"] = _changes(run, form.compose(check_length=False))
    return render(request, "telecast/parts/live_correction.html", context)


def reach(run: Run) -> dict[str, object]:
    summary = Summary(run)
    unknown = summary.counts[Delivery.State.UNKNOWN]
    return {"sent": summary.counts[Delivery.State.SENT], "open": summary.open, "unknown": unknown}


def _start(request: HttpRequest, run: Run) -> tuple[Message, Approval | None]:
    """What the editor opens with, and the request for approval that it comes from, if any."""
    wanted = request.GET.get("from")
    if wanted == "draft" and (draft := _from_draft(run)):
        return draft, None
    requests = approvals.to_correct(run).exclude(state=Approval.State.VOID)
    if not wanted and (asked := requests.last()):
        return Message.of(asked.version), asked
    return Message.of(run.version), None


def _draft(run: Run) -> Version | None:
    try:
        return versions.draft(run.campaign)
    except Refusal:
        return None


def _from_draft(run: Run) -> Message | None:
    """The part of the campaign's draft that the run can still take."""
    if not (draft := _draft(run)):
        return None
    sent, wanted = Message.of(run.version), Message.of(draft)
    if not amendment_checks.has_reached_anyone(run):
        return wanted
    if sent.by_place.keys() != wanted.by_place.keys():
        return None
    taken = {}
    for place in amendment_checks.editable_places(sent):
        old, new = sent.by_place[place], wanted.by_place[place]
        shown = new if len(new.media) == len(old.media) else old
        taken[place] = replace(
            old, variants=new.variants, media=shown.media, caption_above=shown.caption_above
        )
    return posts.with_replaced(sent, taken)


def _version(run: Run, message: Message) -> Version:
    """The draft itself if it says the same, because the campaign's approval may then serve."""
    draft = _draft(run)
    if draft and Message.of(draft) == message:
        return draft
    return _as_correction(run, message)


def _as_correction(run: Run, message: Message) -> Version:
    version = Version(campaign=run.campaign, message=message.as_stored())
    return amendments.as_correction(run, version)


def _digest(run: Run, start: Message) -> str:
    """A digest of all that the page took for granted, and that its form does not hold."""
    requests = list(approvals.to_correct(run).values_list("pk", flat=True))
    return digests.digest([run.version_id, requests, replace(start, variants={}).as_stored()])


def _require_unchanged(form: CorrectionForm, digest: str) -> None:
    if form.cleaned_data["digest"] != digest:
        form.data = form.data.dict() | {"digest": digest}  # type: ignore[attr-defined]
        raise Refusal(
            _(
                "A correction was made or requested after you opened this page. "
                "Check what yours changes now, and submit it again."
            )
        )


def _changes(run: Run, message: Message) -> list[Change]:
    """The changes in the words that people read, unless only the formatting differs."""
    before = descriptions.of_version(run.version)
    after = descriptions.of_version(_as_correction(run, message))
    found = []
    for change in changes.between(before, after, Campaign):
        old, new = _readable(change.old), _readable(change.new)
        is_reworded = change.name.startswith("text") and old != new
        found.append(replace(change, old=old, new=new) if is_reworded else change)
    return found


def _readable(html: str) -> str:
    """A condition can hold a "<", which is no tag."""
    parts = re.split(f"({liquid_syntax.PIECE})", html)
    parts[1::2] = map(markup.escape, parts[1::2])
    return markup.plain_text(_LINK.sub(r"\2 (\1)", "".join(parts)))
