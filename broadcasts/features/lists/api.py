"""A campaign's list of recipients, and what becomes of its rows."""

from contextlib import suppress
from typing import Annotated

from ninja import File, Form, Query, Schema, Status, UploadedFile
from pydantic import Field

from broadcasts.api.access import Request, find_campaign, find_run
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import NO_NUL, Cursor, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import recipient_lists
from broadcasts.campaigns.recipient_lists import CHANGE, READ
from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.lists import accounting, exports
from broadcasts.lists.accounting import Account, Group
from broadcasts.lists.reading import Choices
from broadcasts.models import Campaign, RecipientList
from subscribers.errors import Refusal

router = Router("lists", tags=["Lists"])
_OF_CAMPAIGN, _OF_RUN = "/campaigns/{campaign_id}/list", "/runs/{run_id}/list"

Word = Annotated[str, Field(default="", max_length=255, pattern=NO_NUL)]


class ColumnOut(Schema):
    heading: str
    field: str = Field(description="A message reads it as `{{ data.FIELD }}`")


class ListOut(Schema):
    id: int
    file_name: str
    sha256: str
    columns: list[ColumnOut]
    column: str = Field(description="The field that names the people")
    match: str = Field(description="`chat_id`, `external_id`, `username` or an attribute's name")
    run_id: int | None = Field(description="The run that has sent it")
    rows: int
    groups: dict[Group, int] = Field(description="They add up to `rows`")


class RowOut(Schema):
    line: int
    group: Group
    data: dict[str, str]
    chat_id: int | None
    state: str | None = Field(description="Of its delivery")
    reason: str | None


class RowPage(Schema):
    items: list[RowOut]
    next: int | None


class RowCursor(Cursor):
    group: Group | None = None


@router.post(_OF_CAMPAIGN, response=responses(ListOut))
def upload_list(
    request: Request,
    campaign_id: int,
    file: File[UploadedFile],
    column: Form[Word] = "",
    match: Form[Word] = "",
    sheet: Form[Word] = "",
    encoding: Form[Word] = "",
) -> Json:
    """The campaign then goes to the people of this spreadsheet, once. It replaces an earlier list.

    `column` is the heading that names them, and `match` is `chat_id`, `external_id`, `username` or
    an attribute's name. Both can be left out where the headings make them plain.
    """
    campaign = find_campaign(request, campaign_id, CHANGE)
    recipient_lists.check_possible(campaign)
    with blaming("file"):
        choices = Choices(column, match, sheet, encoding)
        recipient_lists.upload(campaign, file.file, file.name or "", choices, request.auth)  # type: ignore[arg-type]
    return _describe(_of_campaign(campaign))


@router.get(_OF_CAMPAIGN, response=responses(ListOut))
def get_list(request: Request, campaign_id: int) -> Json:
    """Accounts for every row, as if the draft were sent now."""
    return _describe(_of_campaign(find_campaign(request, campaign_id, "broadcasts.view_campaign")))


@router.delete(_OF_CAMPAIGN, response=responses(None, 204))
def remove_list(request: Request, campaign_id: int) -> Status[None]:
    """The campaign then goes to its tags and segments, or to everyone."""
    recipient_lists.remove(find_campaign(request, campaign_id, CHANGE), request.auth)
    return Status(204, None)


@router.get(_OF_CAMPAIGN + "/rows", response=responses(RowPage))
def list_rows(request: Request, campaign_id: int, cursor: Query[RowCursor]) -> Json:
    return _page(_of_campaign(find_campaign(request, campaign_id, READ)), cursor)


@router.get(_OF_RUN, response=responses(ListOut))
def get_list_of_run(request: Request, run_id: int) -> Json:
    return _describe(_of_run(request, run_id, "broadcasts.view_run"))


@router.get(_OF_RUN + "/rows", response=responses(RowPage))
def list_rows_of_run(request: Request, run_id: int, cursor: Query[RowCursor]) -> Json:
    return _page(_of_run(request, run_id, READ), cursor)


def _of_campaign(campaign: Campaign) -> Account:
    if not (listed := campaign.recipient_list):
        raise Problem(404, "The campaign has no list.", "campaign_id")
    message = None
    with suppress(Refusal):
        message = Message.of(versions.draft(campaign))
    return accounting.of(listed, versions.audience_of(campaign), message)


def _of_run(request: Request, run_id: int, permission: str) -> Account:
    run = find_run(request, run_id, permission)
    if not (listed := RecipientList.objects.filter(run=run).first()):
        raise Problem(404, "The run has no list.", "run_id")
    return accounting.of(listed, {}, None)


def _describe(account: Account) -> Json:
    listed = account.listed
    return {
        "id": listed.pk,
        "file_name": listed.file_name,
        "sha256": listed.sha256,
        "columns": [{"heading": heading, "field": name} for name, heading in listed.columns],
        "column": listed.key_column,
        "match": listed.attribute.name if listed.attribute else listed.match,
        "run_id": listed.run_id,
        "rows": listed.size,
        "groups": dict.fromkeys(Group.values, 0) | {f.group: f.rows for f in account.figures},
    }


def _page(account: Account, cursor: RowCursor) -> Json:
    rest = [line for line in exports.lines_in(account, cursor.group or "") if line > cursor.after]
    items = [
        {
            "line": entry.line,
            "group": entry.group,
            "data": entry.data,
            "chat_id": entry.person and entry.person.chat_id,
            "state": entry.delivery and entry.delivery.state,
            "reason": entry.delivery and entry.delivery.reason,
        }
        for entry in exports.entries(account, rest[: cursor.limit])
    ]
    return {"items": items, "next": rest[cursor.limit - 1] if rest[cursor.limit :] else None}
