"""An automation's own page: its steps from top to bottom, with who is where."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from broadcasts.admin import previews
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    ids_in_query,
    show,
)
from broadcasts.admin.next_steps import NextSteps
from broadcasts.composing import digests, versions
from broadcasts.composing.message import Message
from broadcasts.features.automations import (
    actions,
    dates,
    scheduler,
    step_kinds,
    summaries,
    triggers,
)
from broadcasts.features.automations import figures as automation_figures
from broadcasts.features.automations.actions import CHANGE
from broadcasts.features.control import cards as control_cards
from broadcasts.features.control import forecasts as control_forecasts
from broadcasts.models import Automation, Delivery, Enrolment, Step
from broadcasts.monitoring import workers
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from broadcasts.team.actors import Actor
from subscribers.audiences import PEOPLE
from subscribers.errors import Refusal
from subscribers.models import Subscriber

_State = Delivery.State
_LISTENING = (Automation.Kind.JOINED, Automation.Kind.KEYWORD)


@dataclass
class Row:
    figures: automation_figures.Figures
    numbers: list[tuple[str, int, str]]  # the words, the count, and where its people are listed
    above: Step | None
    below: Step | None
    preview: previews.Preview | None = None
    audience: str = ""
    problem: str = ""
    is_edited: bool = False
    can_publish: bool = False

    @property
    def has_settings(self) -> bool:
        return bool(step_kinds.of(self.figures.step).settings)


def badge(automation: Automation) -> tuple[str, str]:
    return ("active", _("On")) if automation.active else ("draft", _("Off"))


def page(request: HttpRequest, automation: Automation) -> Response:
    report, actor = automation_figures.Report(automation), actor_of(request)
    order = [None, *(figures.step for figures in report.steps), None]
    rows = [
        _row(figures, order[number], order[number + 2], actor)
        for number, figures in enumerate(report.steps)
    ]
    context = {
        "automation": automation,
        "report": report,
        "rows": rows,
        "kinds": step_kinds.ALL.values(),
        "inserting": next(
            (s.pk for s in order if s and s.pk in ids_in_query(request, "before")), None
        ),
        "removed": [(each, _numbers(each, actor)) for each in report.removed],
        "trigger": summaries.trigger(automation),
        "rules": summaries.rules(automation),
        "may_edit": actor.may(CHANGE),
        "people": actor.may("broadcasts.view_enrolment")
        and address(Enrolment, automation=automation.pk),
        "goal_people": actor.may("broadcasts.view_delivery")
        and address(Delivery, automation=automation.pk),
        "control_cards": control_cards.of_automation(automation),
        "warnings": list(_warnings(automation)),
        "no_worker": automation.active and workers.none_running(),
    }
    if request.headers.get("HX-Request"):
        return render(request, "telecast/automations/steps.html", context)
    # This reads every subscriber, so it is left out of the part that refreshes itself.
    context["unreadable"] = unreadable = dates.unreadable(automation)
    if actor.may("subscribers.view_subscriber"):
        context["examples"] = [
            (text, address(Subscriber(pk))) for pk, text in unreadable.examples.items()
        ]
    tools = allowed(request, _tools(automation, bool(rows)))
    context |= {"tools": tools, "badge": badge(automation)}
    return show(request, "automations/timeline", automation, **context)


def switch_on(request: HttpRequest, automation: Automation) -> Response:
    """Switching on publishes the drafts, so they must still be what the page showed."""
    campaigns = [step.campaign for step in automation.live_steps if step.campaign]
    digest = digests.digest(
        [summaries.describe(automation), list(map(versions.digest_of, campaigns))]
    )

    def perform() -> Response:
        if request.POST.get("digest") != digest:
            raise Refusal(_("It was edited meanwhile. Read it again before you switch it on."))
        actions.switch_on(automation, actor_of(request))
        messages.success(request, _("It is on."))
        return redirect(address(automation))

    report = automation_figures.Report(automation)
    context = {
        "title": _("Switch on “%s”?") % automation,
        "button": _("Switch on"),
        "digest": digest,
        "trigger": summaries.trigger(automation),
        "rules": summaries.rules(automation),
        "rows": [_row(each, None, None, actor_of(request)) for each in report.steps],
        "inside": report.inside and intcomma(report.inside),
        "also_greeting": triggers.also_greeting(automation),
        "control_warnings": control_forecasts.of_automation(automation),
    }
    return confirm(request, automation, perform, None, "automations/switch_on", **context)


def _tools(automation: Automation, has_steps: bool) -> Iterator[Tool]:
    if automation.active:
        yield Tool(_("Switch off"), address(automation, "switch_off"), CHANGE, posts=True)
    elif has_steps:
        yield Tool(_("Switch on…"), address(automation, "switch_on"), CHANGE, primary=True)
    if has_steps:
        trial = address(automation, "try_it")
        yield Tool(_("Try it on me"), trial, "broadcasts.change_campaign", posts=True)
    if not actions.why_not_enrol(automation) and automation.bot.segments.exists():
        yield Tool(_("Enrol a segment…"), address(automation, "enrol"), CHANGE)
    yield Tool(_("Delete"), address(automation, "delete"), "broadcasts.delete_automation")


def _warnings(automation: Automation) -> Iterator[str]:
    bot = automation.bot
    if automation.kind in _LISTENING and not bot.receives_updates:
        yield _(
            "This bot is send-only, so it does not see what people write. Switch its updates on."
        )
    if automation.active and scheduler.is_catching_up(bot):
        yield _("Steps wait until the bot has read its updates, so that a /stop is not missed.")
    steps = automation.steps.filter(removed=False)
    delays = (step_kinds.of(step).delays or step.kind == Step.Kind.ASK for step in steps)
    if automation.kind == Automation.Kind.KEYWORD and any(delays):
        yield _("Someone who writes the keyword again during a wait gets no second answer.")
    if automation.enrolling is not None:
        yield _("A segment is still being enrolled.")


def _row(
    figures: automation_figures.Figures, above: Step | None, below: Step | None, actor: Actor
) -> Row:
    row, campaign = Row(figures, _numbers(figures, actor), above, below), figures.step.campaign
    if not campaign:
        return row
    next_steps, published = NextSteps(campaign, actor), campaign.published
    is_on = figures.step.automation.active
    # Switching on publishes the drafts that are its own, so until then those are shown.
    goes_as_drafted = not published or (not is_on and campaign.automation_id is not None)
    version = next_steps.draft if goes_as_drafted else published
    if version:
        row.preview = previews.of(Message.of(version), campaign, None)
        is_narrowed = version.audience not in ({}, PEOPLE)
        row.audience = audience_wording.brief(version.audience) if is_narrowed else ""
    if goes_as_drafted and next_steps.problem:
        row.problem = next_steps.problem
    elif goes_as_drafted and next_steps.lacks_approval:
        row.problem = _(
            "A second person must approve this before it is sent. Any edit needs a new approval."
        )
    elif is_on or not goes_as_drafted:
        row.problem = figures.problem
    if campaign.direct_paused:
        row.problem = (
            _("The messages that programs send with “%s” are paused, and new ones wait.") % campaign
        )
    is_current = next_steps.draft and published and next_steps.draft.digest == published.digest
    row.is_edited = not is_current and (is_on or not goes_as_drafted)
    row.can_publish = row.is_edited and next_steps.can_publish and not next_steps.problem
    return row


def _numbers(figures: automation_figures.Figures, actor: Actor) -> list[tuple[str, int, str]]:
    def people(**filters: str) -> str:
        may = actor.may("broadcasts.view_enrolment")
        return address(Enrolment, step=figures.step.pk, **filters) if may else ""

    def messages_of(**filters: str) -> str:
        may = actor.may("broadcasts.view_delivery")
        return address(Delivery, step=figures.step.pk, **filters) if may else ""

    numbers = [(_("Waiting"), figures.waiting, people(state="inside"))]
    if step_kinds.of(figures.step).sends:
        for state in (_State.SENT, _State.SKIPPED, _State.FAILED, _State.UNKNOWN):
            if figures.deliveries[state] or state in (_State.SENT, _State.SKIPPED):
                listed = messages_of(state=state.value, stayed="1")
                numbers.append((str(state.label), figures.deliveries[state], listed))
        published = figures.step.campaign and figures.step.campaign.published
        if figures.clicked or (published and Message.of(published).track_clicks):
            numbers.append((_("Clicked"), figures.clicked, messages_of(clicked="1")))
        if figures.answered and (run := figures.step.runs.order_by("pk").last()):
            chart = address(run, "answers", all=1) if actor.may("broadcasts.view_run") else ""
            numbers.append((_("Answers"), figures.answered, chart))
    if figures.step.kind == Step.Kind.ASK:
        numbers.append((_("Answered"), figures.step.answered, ""))
    return [*numbers, (_("Left here"), figures.left, people(state="left"))]
