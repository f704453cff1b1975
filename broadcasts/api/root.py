from pathlib import Path

from django.db.models import QuerySet
from ninja import Schema, Swagger

from broadcasts import registry
from broadcasts.api import (
    admission,
    approvals,
    attributes,
    calendar,
    campaigns,
    clicks,
    connect_links,
    errors,
    events,
    files,
    messages,
    parameters,
    results,
    runs,
    schedules,
    segments,
    starting_points,
    subscribers,
    tags_and_links,
    updates,
)
from broadcasts.api.access import KeyAuth, Request
from broadcasts.api.fields import responses
from broadcasts.api.reference import Api
from broadcasts.models import ApiKey
from subscribers.models import Bot


class _Docs(Swagger):
    template_cdn = str(Path(Swagger.template_cdn).with_name("swagger.html"))  # served from here


api = Api(
    title="Telecast",
    version="1",
    urls_namespace="api",
    description=(
        "Make a key under Set-up in the admin. "
        f"Unless its page says otherwise, it may make {ApiKey.USUAL_LIMIT} requests a minute. "
        "A request may have 2.5 MB, files aside."
    ),
    auth=KeyAuth(),
    docs=_Docs(settings={"validatorUrl": None}),  # the default is a service on another host
)
errors.install(api)
parameters.install(api)
for _module in (
    subscribers,
    connect_links,
    admission,
    attributes,
    tags_and_links,
    segments,
    campaigns,
    starting_points,
    files,
    schedules,
    calendar,
    runs,
    results,
    clicks,
    messages,
    events,
    approvals,
    updates,
    *registry.modules("api"),
):
    api.add_router("", _module.router)


class BotOut(Schema):
    username: str
    name: str
    requires_approval: bool
    joining: Bot.Joining
    token_revoked: bool
    currency: str


@api.get("/bots", response=responses(list[BotOut]), tags=["Bots"])
def list_bots(request: Request) -> QuerySet[Bot]:
    return request.auth.bots()
