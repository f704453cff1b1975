from datetime import datetime
from uuid import UUID

from ninja import Query, Schema, Status
from pydantic import ConfigDict, Field

from broadcasts.api.access import Request, find, find_bot
from broadcasts.api.errors import blaming
from broadcasts.api.fields import NO_NUL, BotName, Cursor, Input, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.webhooks import actions, call_status
from broadcasts.models import Topic, Webhook, WebhookCall
from broadcasts.models.webhooks import Attempt

router = Router("webhooks", tags=["Webhooks"])
_ALL, _ONE = "/bots/{bot}/webhooks", "/webhooks/{int:webhook_id}"
_EXAMPLE: Json = {"url": "https://shop.example/telecast", "events": ["consent"], "active": False}


class WebhookIn(Input):
    url: str = Field(max_length=2000, pattern=NO_NUL)
    events: list[Topic] = Field(min_length=1, max_length=len(Topic))
    active: bool = True

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})


class WebhookOut(Schema):
    id: int
    url: str
    events: list[str] = Field(validation_alias="topics")
    active: bool
    failures: int = Field(description="Failed attempts in a row")


class NewWebhook(WebhookOut):
    secret: str = Field(description="It signs each call, and is given only this once")


class WebhookPage(Schema):
    items: list[WebhookOut]
    next: int | None


class AttemptOut(Schema):
    number: int
    at: datetime
    answer: str = Field(description="Empty while it is under way, or if its process died")

    @staticmethod
    def resolve_answer(attempt: Attempt) -> str:
        return call_status.in_words(attempt)


class CallOut(Schema):
    id: UUID = Field(validation_alias="key")
    event: str
    state: WebhookCall.State
    attempts: int
    created_at: datetime
    tried_at: datetime | None
    answer: str
    history: list[AttemptOut]
    body: Json

    @staticmethod
    def resolve_answer(call: WebhookCall) -> str:
        return call_status.in_words(call)


class CallPage(Schema):
    items: list[CallOut]
    next: int | None


class CallQuery(Cursor):
    state: WebhookCall.State | None = None


class RetriedCalls(Schema):
    retried: int


@router.get(_ALL, response=responses(WebhookPage))
def list_webhooks(request: Request, bot: BotName, cursor: Query[Cursor]) -> Json:
    return cursor.page(find_bot(request, bot, actions.VIEW).webhooks.all())


@router.post(_ALL, response=responses(NewWebhook, 201))
def create_webhook(request: Request, bot: BotName, body: WebhookIn) -> Status[Json]:
    webhook = Webhook(bot=find_bot(request, bot, actions.ADD))
    secret = _store(request, webhook, body)
    shown = WebhookOut.from_orm(webhook).dict()
    return Status(201, shown | {"topics": webhook.topics, "secret": secret})


@router.get(_ONE, response=responses(WebhookOut))
def get_webhook(request: Request, webhook_id: int) -> Webhook:
    return _find(request, webhook_id, actions.VIEW)


@router.put(_ONE, response=responses(WebhookOut))
def change_webhook(request: Request, webhook_id: int, body: WebhookIn) -> Webhook:
    _store(request, _find(request, webhook_id, actions.CHANGE), body)
    return _find(request, webhook_id, actions.CHANGE)


@router.delete(_ONE, response=responses(None, 204))
def delete_webhook(request: Request, webhook_id: int) -> Status[None]:
    actions.delete(_find(request, webhook_id, actions.DELETE), request.auth)
    return Status(204, None)


@router.get(_ONE + "/calls", response=responses(CallPage))
def list_calls(request: Request, webhook_id: int, query: Query[CallQuery]) -> Json:
    calls = _find(request, webhook_id, actions.VIEW_CALLS).calls.all()
    return query.page(calls.filter(state=query.state) if query.state else calls)


@router.post(_ONE + "/retry", response=responses(RetriedCalls))
def retry_calls(request: Request, webhook_id: int) -> Json:
    """Every call that was tried and not accepted gets all its attempts again, from now."""
    webhook = _find(request, webhook_id, actions.CHANGE)
    return {"retried": actions.retry(webhook, webhook.calls.all(), request.auth)}


def _find(request: Request, pk: int, permission: str) -> Webhook:
    webhook = find(Webhook.objects.filter(bot__in=request.auth.bots()), "webhook_id", pk=pk)
    request.auth.require(permission, webhook.owner)
    return webhook


def _store(request: Request, webhook: Webhook, body: WebhookIn) -> str:
    with blaming("url"):
        actions.check_address(webhook, body.url)
    webhook.url, webhook.active = body.url, body.active
    webhook.topics = [topic for topic in Topic.values if topic in body.events]
    return actions.save(webhook, request.auth)
