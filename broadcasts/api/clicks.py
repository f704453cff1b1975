"""The clicks on a run's tracked links."""

from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request, find_run
from broadcasts.api.fields import Cursor, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.models import Click
from broadcasts.reporting import clicks
from subscribers.schema_types import Id

router = Router("clicks", tags=["Runs"])


class LinkOut(Schema):
    id: int
    address: str
    clicks: int = Field(alias="total")
    people: int


class LinkPage(Schema):
    items: list[LinkOut]
    next: int | None


class ClickOut(Schema):
    link_id: int
    address: str = Field(alias="link.address")
    chat_id: int | None = Field(description="Null once they are erased, or the run cleaned up")
    external_id: str | None = Field(None, alias="subscriber.external_id")
    clicks: int = Field(alias="count")

    @staticmethod
    def resolve_chat_id(click: Click) -> int | None:
        return click.subscriber.chat_id if click.subscriber else None


class ClickPage(Schema):
    items: list[ClickOut]
    next: int | None


class ClickCursor(Cursor):
    link_id: Id | None = None


@router.get("/runs/{run_id}/links", response=responses(LinkPage))
def list_links(request: Request, run_id: int, cursor: Query[Cursor]) -> Json:
    """Each tracked link with its clicks, as in the report."""
    return cursor.page(clicks.per_link(find_run(request, run_id, "broadcasts.view_run")))


@router.get("/runs/{run_id}/clicks", response=responses(ClickPage))
def list_clicks(request: Request, run_id: int, cursor: Query[ClickCursor]) -> Json:
    """Who clicked which link, and how often. The key must also be allowed to read subscribers."""
    run = find_run(request, run_id, "broadcasts.view_delivery")
    request.auth.require("subscribers.view_subscriber", run.bot)
    rows = Click.objects.filter(link__run=run, **cursor.given(link_id="link"))
    return cursor.page(rows.select_related("link", "subscriber"))
