"""Templates, and a bot's defaults. Neither touches a campaign that a program makes from a draft."""

from datetime import datetime

from django.db import transaction
from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api import stored_drafts
from broadcasts.api.access import Request, find_bot, find_campaign
from broadcasts.api.campaigns import CampaignOut
from broadcasts.api.draft_shapes import GoalIn
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import NO_NUL, BotName, Cursor, Input, Text, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import defaults, templates
from broadcasts.models import Campaign

router = Router("templates", tags=["Templates and defaults"])
_VIEW, _ADD = "broadcasts.view_campaign", "broadcasts.add_campaign"
_ONE, _DEFAULTS = "/templates/{template_id}", "/bots/{bot}/defaults"


class ListedTemplate(Schema):
    id: int
    name: str
    updated_at: datetime


class TemplatePage(Schema):
    items: list[ListedTemplate]
    next: int | None


class TemplateOut(ListedTemplate):
    bot: str = Field(alias="bot.username")
    draft: Json = Field(description="All that it holds, in the form of a campaign's draft")

    @staticmethod
    def resolve_draft(template: Campaign) -> Json:
        return stored_drafts.read(template)


class TemplateIn(Input):
    name: str = Field(min_length=1, max_length=200, pattern=NO_NUL, examples=["Weekly offer"])
    replace: bool = Field(False, description="Takes the place of the template of this name")


class DefaultGoal(Schema):
    event: str
    days: int


class DefaultsOut(Schema):
    footer: str
    track_clicks: bool
    unsubscribe_button: bool
    goal: DefaultGoal
    utm_campaign: str

    @staticmethod
    def resolve_footer(kept: Campaign) -> str:
        return kept.first_part.text

    @staticmethod
    def resolve_goal(kept: Campaign) -> Json:
        return {"event": kept.goal_event, "days": kept.goal_days}


class DefaultsIn(Input):
    footer: Text | None = Field(None, examples=["<i>Your bookshop</i>"])
    track_clicks: bool | None = None
    unsubscribe_button: bool | None = None
    goal: GoalIn | None = None
    utm_campaign: str | None = Field(None, max_length=100, pattern=NO_NUL)


@router.get("/bots/{bot}/templates", response=responses(TemplatePage))
def list_templates(request: Request, bot: BotName, cursor: Query[Cursor]) -> Json:
    return cursor.page(templates.of(find_bot(request, bot, _VIEW)))


@router.post("/campaigns/{campaign_id}/template", response=responses(TemplateOut, 201))
def keep_template(request: Request, campaign_id: int, body: TemplateIn) -> Status[Campaign]:
    """Keeps a copy of the campaign as it is now."""
    campaign = find_campaign(request, campaign_id, _ADD)
    return Status(201, templates.keep(campaign, body.name, request.auth, body.replace))


@router.get(_ONE, response=responses(TemplateOut))
def get_template(request: Request, template_id: int) -> Campaign:
    return _find(request, template_id, _VIEW)


@router.delete(_ONE, response=responses(None, 204))
def delete_template(request: Request, template_id: int) -> Status[None]:
    templates.delete(_find(request, template_id, "broadcasts.delete_campaign"), request.auth)
    return Status(204, None)


@router.post(_ONE + "/campaigns", response=responses(CampaignOut, 201))
def start_from_template(request: Request, template_id: int) -> Status[Campaign]:
    """Makes a draft, and sends nothing."""
    return Status(201, templates.start_from(_find(request, template_id, _ADD), request.auth))


@router.get(_DEFAULTS, response=responses(DefaultsOut))
def get_defaults(request: Request, bot: BotName) -> Campaign:
    """What campaigns that are begun in the admin start with."""
    return defaults.of(find_bot(request, bot, _VIEW))


@router.patch(_DEFAULTS, response=responses(DefaultsOut))
def change_defaults(request: Request, bot: BotName, body: DefaultsIn) -> Campaign:
    """Changes only the fields that are given."""
    owner = find_bot(request, bot, "broadcasts.change_campaign")
    for name, reason in defaults.impossible(owner).items():
        if getattr(body, name):
            raise Problem(422, reason, name)
    with blaming("footer"):
        footer = body.footer and defaults.checked_footer(owner, body.footer)
    with transaction.atomic():
        chosen = defaults.locked(owner)
        for name, value in body.dict(exclude={"footer", "goal"}, exclude_none=True).items():
            setattr(chosen, name, value)
        if body.goal:
            body.goal.give_to(chosen)
        defaults.store(chosen, chosen.first_part.text if footer is None else footer, request.auth)
    return defaults.of(owner)


def _find(request: Request, pk: int, permission: str) -> Campaign:
    theirs = Campaign.with_hidden.filter(
        bot__in=request.auth.bots(), kept_as=Campaign.Kept.TEMPLATE
    )
    if not (template := theirs.filter(pk=pk).first()):
        raise Problem(404, "There is no such template.", "template_id")
    request.auth.require(permission, template.bot)
    return template
