"""Makes, reads and deletes a campaign's hook. `views` serves its address."""

from datetime import datetime

from ninja import Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find, find_campaign
from broadcasts.api.fields import Input, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.hooks import hooks
from broadcasts.models import Hook
from subscribers import clock

router = Router("hooks", tags=["Hooks"])
_ONE = "/campaigns/{campaign_id}/hook"


class HookOut(Schema):
    runs_per_day: int
    runs_today: int = Field(description="Since midnight UTC")
    called_at: datetime | None
    last_body: Json | None = Field(description="Shortened if it was large")
    last_problem: str = Field(description="Why the last call was refused")
    problem: str = Field(description="Why any call would be refused now")


class NewHook(HookOut):
    url: str = Field(description="It is secret, and is not shown again")


class HookUpdate(Input):
    runs_per_day: int = Field(ge=1, le=Hook.HIGHEST_LIMIT, examples=[500])


@router.post(_ONE, response=responses(NewHook, 201))
def make_hook(request: Request, campaign_id: int) -> Status[Json]:
    """Gives the campaign a new address, which has this key's rights. Any old one stops working."""
    secret = hooks.new_secret(find_campaign(request, campaign_id, hooks.CHANGE), request.auth)
    hook = _find(request, campaign_id, hooks.CHANGE)
    return Status(201, _describe(hook) | {"url": hooks.address(secret, request)})


@router.get(_ONE, response=responses(HookOut))
def get_hook(request: Request, campaign_id: int) -> Json:
    return _describe(_find(request, campaign_id, hooks.VIEW))


@router.patch(_ONE, response=responses(HookOut))
def change_hook(request: Request, campaign_id: int, body: HookUpdate) -> Json:
    hooks.set_limit(_find(request, campaign_id, hooks.CHANGE), body.runs_per_day, request.auth)
    return _describe(_find(request, campaign_id, hooks.CHANGE))


@router.delete(_ONE, response=responses(None, 204))
def delete_hook(request: Request, campaign_id: int) -> Status[None]:
    hooks.delete(_find(request, campaign_id, hooks.CHANGE), request.auth)
    return Status(204, None)


def _find(request: Request, campaign_id: int, permission: str) -> Hook:
    campaign = find_campaign(request, campaign_id, permission)
    return find(Hook.objects.all(), "campaign_id", campaign=campaign)


def _describe(hook: Hook) -> Json:
    return {
        "runs_per_day": hook.runs_per_day,
        "runs_today": hooks.runs_today(hook, clock.now()),
        "called_at": hook.called_at,
        "last_body": hook.last_body,
        "last_problem": hook.problem,
        "problem": hooks.obstacle(hook),
    }
