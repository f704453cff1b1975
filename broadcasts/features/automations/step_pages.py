"""The small pages that add, change, move and remove one step."""

from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts.admin.frame import stale
from broadcasts.admin.frame.pages import Response, actor_of, confirm, ids_in_query, posted
from broadcasts.features.automations import actions, step_kinds, summaries
from broadcasts.models import Automation, Enrolment, Step
from broadcasts.runtime.admin_urls import address
from subscribers.errors import Refusal


def write(request: HttpRequest, automation: Automation) -> Response:
    actor = actor_of(request)
    with actions.editing(automation, actor) as stored:
        step = actions.write_message(stored, actor)
        actions.set_steps(stored, _with(request, stored, step), actor)
    return redirect(address(step.campaign or automation))


def add(request: HttpRequest, automation: Automation) -> Response:
    actor, kind = actor_of(request), step_kinds.named(request.GET.get("kind", Step.Kind.WAIT))
    step = Step(automation=automation, kind=kind.name)
    form = kind.form(step, **posted(request))

    def perform() -> Response:
        with actions.editing(automation, actor) as stored:
            form.apply_to(step)
            if kind.writes_message:
                actions.write_message(stored, actor, step=step)
            steps = _with(request, stored, step)
            actions.reuse_ids(stored, steps)
            actions.set_steps(stored, steps, actor)
        if kind.writes_message and step.campaign:
            return redirect(address(step.campaign))
        return _back_to(automation, step)

    button = _("Go on to the question") if kind.writes_message else _("Add the step")
    words = {"title": kind.name.label, "button": button, "suggestions": form.suggestions}
    return confirm(request, automation, perform, form, **words)


def change(request: HttpRequest, automation: Automation) -> Response:
    actor = actor_of(request)
    shown = _chosen(request, [s for s in automation.live_steps if step_kinds.of(s).settings])
    kind = step_kinds.of(shown)
    stale.compare(request, kind.form(shown))
    form = kind.form(shown, **posted(request))

    def perform() -> Response:
        with actions.editing(automation, actor) as stored:
            step = _chosen(request, steps := stored.live_steps)
            stale.require_unchanged(request, kind.form(step))
            form.apply_to(step)
            actions.set_steps(stored, steps, actor)
        return _back_to(automation, shown)

    text = ""
    if kind.delays and (count := _people_at(shown)):
        text = _(
            "People who are waiting here: %s. Their wait is worked out again from when it began, "
            "and those who have waited long enough go on at once."
        ) % intcomma(count)
    words = {"title": kind.name.label, "warning": text, "suggestions": form.suggestions}
    return confirm(request, automation, perform, form, button=_("Save"), **words)


def move(request: HttpRequest, automation: Automation) -> Response:
    """The button names the step to put it before or after, so a second press changes nothing."""
    actor = actor_of(request)
    with actions.editing(automation, actor) as stored:
        steps = stored.live_steps
        steps.remove(step := _chosen(request, steps))
        side = "before" if "before" in request.GET else "after"
        steps.insert(steps.index(_chosen(request, steps, side)) + (side == "after"), step)
        actions.set_steps(stored, steps, actor)
    return _back_to(automation, step)


def remove(request: HttpRequest, automation: Automation) -> Response:
    actor, step = actor_of(request), _chosen(request, automation.live_steps)

    def perform() -> Response:
        with actions.editing(automation, actor) as stored:
            actions.set_steps(stored, [each for each in stored.live_steps if each != step], actor)
        return redirect(address(automation))

    warning = ""
    if count := _people_at(step):
        words = _("People who are at this step, and will go on to their next one at once: %s.")
        warning = words % intcomma(count)
    title = _("Remove this step?")
    return confirm(
        request,
        automation,
        perform,
        title=title,
        text=summaries.step(step),
        warning=warning,
        button=_("Remove"),
    )


def _with(request: HttpRequest, automation: Automation, new: Step) -> list[Step]:
    """The automation's steps and a new one: last, unless the address says before which."""
    steps = automation.live_steps
    place = (
        steps.index(_chosen(request, steps, "before")) if "before" in request.GET else len(steps)
    )
    return [*steps[:place], new, *steps[place:]]


def _chosen(request: HttpRequest, steps: list[Step], name: str = "step") -> Step:
    for step in steps:
        if step.pk in ids_in_query(request, name):
            return step
    raise Refusal(_("That step is no longer there."))


def _people_at(step: Step) -> int:
    return step.enrolments.filter(Enrolment.IS_OPEN).count()


def _back_to(automation: Automation, step: Step) -> Response:
    return redirect(f"{address(automation)}#step-{step.pk}")
