"""An automation as a request describes it."""

from django.db import transaction
from pydantic import Field

from broadcasts.api.access import find
from broadcasts.api.draft_shapes import ControlShare, GoalIn
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import NO_NUL, Input, Line
from broadcasts.botapi.json_types import Json
from broadcasts.composing import versions
from broadcasts.features.automations import actions, checks, step_kinds
from broadcasts.features.automations.step_kinds import Hour
from broadcasts.models import Automation, Step
from broadcasts.team.actors import Actor
from subscribers import attributes, tags
from subscribers.models import Bot, Tag
from subscribers.schema_types import Id, TagName

# By kind of trigger, each setting's name in a request and on the model.
_SETTINGS = {
    "joined": {"link": "link"},
    "tag": {"tag": "tag"},
    "keyword": {"keywords": "keywords", "menu": "menu"},
    "date": {name: name for name in Automation.TRIGGERS["date"]},
    "event": {"name": "event"},
}


class Trigger(Input):
    kind: Automation.Kind
    link: Line | None = Field(None, description="joined: only by the sign-up link of this code")
    tag: TagName | None = Field(None, description="tag: it is made if need be")
    keywords: list[Line] = Field([], max_length=100, description="keyword")
    menu: str = Field(
        "",
        max_length=100,
        pattern=NO_NUL,
        description="keyword: with this description, its first /command is in the bot's menu",
    )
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


_STEP_SCHEMAS = [kind.Schema for kind in step_kinds.ALL.values()]


class StepIn(Input, *_STEP_SCHEMAS):  # type: ignore[misc]
    """Give the fields of one kind of step."""

    id: Id | None = None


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
    control: ControlShare = None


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
    if draft.control is not None:
        automation.control = draft.control
    with blaming("control"):
        versions.check_control(automation.control, automation.goal_event)
    if automation.pk and not draft.active:
        actions.switch_off(automation, actor)
    with blaming("trigger"):
        actions.save(automation, actor)
    steps = [_step(automation, given, f"steps.{n}") for n, given in enumerate(draft.steps)]
    with blaming("steps"):
        with actions.editing(automation, actor) as stored:
            actions.reuse_ids(stored, steps)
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
        "control": automation.control,
        "steps": [
            {"id": step.pk} | step_kinds.of(step).as_json(step) for step in automation.live_steps
        ],
    }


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
    kinds = {next(iter(kind.Schema.model_fields)): kind for kind in step_kinds.ALL.values()}
    chosen = []
    for name, kind in kinds.items():
        with blaming(f"{field}.{name}"):
            if step := kind.from_json(given, automation.bot):
                chosen.append(step)
    if len(chosen) != 1:
        raise Problem(422, f"A step does one thing: {', '.join(kinds)}.", field)
    step = chosen[0]
    # An id counts only for a step that still does the same, and is otherwise a new step.
    same = automation.steps.filter(kind=step.kind, campaign=step.campaign, tag=step.tag)
    if given.id and same.filter(pk=given.id).exists():
        step.pk, step._state.adding = given.id, False
    return step


def _tag(bot: Bot, name: str | None) -> Tag | None:
    return tags.ensure(bot, [name])[name.lower()] if name else None
