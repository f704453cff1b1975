"""An automation as a request describes it."""

from typing import Annotated

from django.db import transaction
from pydantic import Field

from broadcasts.api.access import find
from broadcasts.api.draft_shapes import GoalIn
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import NO_NUL, Input, Line, TagName
from broadcasts.botapi.json_types import Json
from broadcasts.features.automations import actions, checks, waits
from broadcasts.models import Automation, Step
from broadcasts.team.actors import Actor
from subscribers import attributes, tags
from subscribers.models import Bot, Tag

Hour = Annotated[int, Field(ge=0, le=23)]
Id = Annotated[int, Field(gt=0, lt=2**63)]

# By kind of trigger, each setting's name in a request and on the model.
_SETTINGS = {
    "joined": {"link": "link"},
    "tag": {"tag": "tag"},
    "keyword": {"keywords": "keywords"},
    "date": {name: name for name in Automation.TRIGGERS["date"]},
    "event": {"name": "event"},
}


class Trigger(Input):
    kind: Automation.Kind
    link: Line | None = Field(None, description="joined: only by the sign-up link of this code")
    tag: TagName | None = Field(None, description="tag: it is made if need be")
    keywords: list[Line] = Field([], max_length=100, description="keyword")
    name: Line = Field("", description="event")
    attribute: Line = Field("", description="date: without it, the day on which they joined")
    days: int = Field(0, ge=-3650, le=3650, description="date: after it, or before if negative")
    yearly: bool = Field(False, description="date")
    hour: Hour = Field(10, description="date: of their own day")


class Ending(Input):
    tag: TagName | None = None
    event: Line = ""
    field: str = Field(
        default="", max_length=100, pattern=NO_NUL, description="In which both events agree"
    )


class StepIn(Input):
    """Give one of `send`, `add_tag` and `remove_tag`, or else the settings of a wait."""

    id: Id | None = None
    send: Id | None = Field(None, description="A campaign's id")
    add_tag: TagName | None = None
    remove_tag: TagName | None = None
    wait_seconds: int = Field(0, ge=0, le=waits.MOST_SECONDS)
    until_hour: Hour | None = None
    weekdays: list[Annotated[int, Field(ge=0, le=6)]] = Field(
        [], max_length=7, description="0 is Monday"
    )


class AutomationIn(Input):
    id: int | None = Field(None, description="Ignored, so that an answer can be sent back")
    name: str = Field(min_length=1, max_length=150, pattern=NO_NUL, examples=["Newcomers"])
    active: bool = False
    trigger: Trigger = Field(examples=[{"kind": "joined"}])
    steps: list[StepIn] = Field(
        max_length=checks.MOST_STEPS, examples=[[{"wait_seconds": 86400}, {"add_tag": "settled"}]]
    )
    repeats: bool | None = Field(None, description="Unless given, true for keywords and events")
    ending: Ending = Ending()
    goal: GoalIn | None = Field(None, description="Null keeps it")


@transaction.atomic
def store(draft: AutomationIn, automation: Automation, actor: Actor) -> Json:
    bot = automation.bot
    _set_trigger(automation, draft.trigger)
    recurs = draft.trigger.kind in (Automation.Kind.KEYWORD, Automation.Kind.EVENT)
    automation.name, automation.repeats = (
        draft.name,
        recurs if draft.repeats is None else draft.repeats,
    )
    automation.ending_tag = _tag(bot, draft.ending.tag)
    automation.ending_event, automation.matched_field = draft.ending.event, draft.ending.field
    if draft.goal:
        draft.goal.give_to(automation)
    if automation.pk and not draft.active:
        actions.switch_off(automation, actor)
    with blaming("trigger"):
        actions.save(automation, actor)
    steps = [_step(automation, given, f"steps.{n}") for n, given in enumerate(draft.steps)]
    with blaming("steps"):
        with actions.editing(automation, actor) as stored:
            actions.recognise(stored, steps)
            actions.set_steps(stored, steps, actor)
        if draft.active:
            actions.switch_on(automation, actor)
    automation.refresh_from_db()
    return as_json(automation)


def as_json(automation: Automation) -> Json:
    trigger: Json = {"kind": automation.kind}
    for name, field in _SETTINGS[automation.kind].items():
        stored = getattr(automation, field)
        trigger[name] = str(stored) if stored and name in ("link", "tag") else stored
    ending_tag = automation.ending_tag and automation.ending_tag.name
    return {
        "id": automation.pk,
        "name": automation.name,
        "active": automation.active,
        "trigger": trigger,
        "repeats": automation.repeats,
        "ending": {
            "tag": ending_tag,
            "event": automation.ending_event,
            "field": automation.matched_field,
        },
        "goal": {"event": automation.goal_event, "days": automation.goal_days},
        "steps": list(map(_step_as_json, automation.live_steps)),
    }


def _step_as_json(step: Step) -> Json:
    if step.kind == Step.Kind.SEND:
        return {"id": step.pk, "send": step.campaign_id}
    if step.kind != Step.Kind.WAIT:
        return {"id": step.pk, step.kind: str(step.tag)}
    hours = {"until_hour": step.until_hour, "weekdays": step.weekdays}
    return {"id": step.pk, "wait_seconds": step.seconds, **hours}


def _set_trigger(automation: Automation, trigger: Trigger) -> None:
    bot, settings = automation.bot, _SETTINGS[trigger.kind]
    if stray := sorted(trigger.model_fields_set - {"kind", *settings}):
        words = f"A trigger of this kind takes only: {', '.join(settings)}."
        raise Problem(422, words, f"trigger.{stray[0]}")
    automation.kind = trigger.kind
    given = trigger.dict() | {
        "link": trigger.link and find(bot.links.all(), "trigger.link", code=trigger.link),
        "tag": _tag(bot, trigger.tag),
        "attribute": trigger.attribute and attributes.name_for(trigger.attribute),
    }
    given["link"] = given["link"] or None
    for name, field in settings.items():
        setattr(automation, field, given[name])


def _step(automation: Automation, given: StepIn, field: str) -> Step:
    is_wait = given.wait_seconds or given.until_hour is not None or given.weekdays
    kinds = {
        "send": given.send,
        "add_tag": given.add_tag,
        "remove_tag": given.remove_tag,
        "wait": is_wait,
    }
    chosen = [kind for kind, value in kinds.items() if value]
    if len(chosen) != 1:
        raise Problem(
            422, "A step does one thing: send, add_tag, remove_tag or wait_seconds.", field
        )
    step = Step(
        kind=chosen[0],
        tag=_tag(automation.bot, given.add_tag or given.remove_tag),
        seconds=given.wait_seconds,
        until_hour=given.until_hour,
        weekdays=sorted(set(given.weekdays)),
    )
    if given.send:
        if not (campaign := automation.bot.campaigns.filter(pk=given.send).first()):
            raise Problem(422, f"{automation.bot} has no such campaign.", f"{field}.send")
        step.campaign = campaign
    # An id counts only for a step that still does the same, and is otherwise a new step.
    same = automation.steps.filter(kind=step.kind, campaign=step.campaign, tag=step.tag)
    if given.id and same.filter(pk=given.id).exists():
        step.pk, step._state.adding = given.id, False
    return step


def _tag(bot: Bot, name: str | None) -> Tag | None:
    return tags.ensure(bot, [name])[name.lower()] if name else None
