"""Gives a campaign its list, or takes it away."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import IO

from django.db import transaction

from broadcasts.campaigns import campaigns, idempotency, runs, send_checks
from broadcasts.composing import versions
from broadcasts.lists import accounting, matching, reading
from broadcasts.lists.reading import Choices, Row, Sheet
from broadcasts.models import Campaign, ListRow, RecipientList, Run
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers import batches, clock, erasure
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

CHANGE, READ = "broadcasts.change_campaign", RecipientList.READ_ROWS
_ROWS_AT_ONCE = 2000  # these are light, so they hold even SQLite's lock only for a moment


def upload(
    campaign: Campaign,
    file: IO[bytes],
    file_name: str,
    choices: Choices,
    actor: Actor,
    may_ask_later: bool = False,
) -> RecipientList:
    """With `may_ask_later`, it also takes a file that does not show which column names people."""
    actor.require(CHANGE, campaign.bot)
    check_possible(campaign)
    sheet = reading.read(file, file_name, campaign.bot, choices)
    if not (choices.column or choices.match):
        choices = _as_before(campaign.recipient_list, sheet)
    return _attach(campaign, sheet, choices, actor, may_ask_later)


def match_anew(listed: RecipientList, choices: Choices, actor: Actor) -> RecipientList:
    """The result is another list, so that no approval of this one covers it."""
    actor.require(CHANGE, listed.campaign.bot)
    if listed.run_id or listed.totals is not None or listed.campaign.recipient_list != listed:
        raise Refusal(_("That list has been sent or replaced."))
    stored = listed.rows.order_by("line").values_list("line", "data", "group")
    rows = [Row(line, data, group == ListRow.Group.MALFORMED) for line, data, group in stored]
    sheet = Sheet(listed.file_name, listed.sha256, listed.columns, rows, listed.size - len(rows))
    new = _attach(listed.campaign, sheet, choices, actor, may_ask_later=False)
    if not listed.match:  # so only now is it known which of its rows are of erased people
        listed.rows.exclude(line__in=new.rows.values("line")).delete()
    return new


def remove(campaign: Campaign, actor: Actor) -> None:
    """The campaign then goes to its tags and segments, or to everyone."""
    actor.require(CHANGE, campaign.bot)
    _set(campaign, None, actor)


def check_possible(campaign: Campaign) -> None:
    send_checks.check_not_service(campaign.service)
    if campaign.automation_id or campaigns.is_sent_by_others(campaign):
        raise Refusal(
            _("A program or an automation sends this campaign. Duplicate it to send to a list.")
        )
    send_checks.check_one_time(campaign)


@dataclass(frozen=True)
class ListPost:
    """A text and a file, from which a campaign is made only to be sent."""

    bot: Bot
    text: str
    file: IO[bytes]
    file_name: str
    choices: Choices
    tag_names: Sequence[str] = ()
    paid: bool = False

    def send(self, key: str, actor: Actor, bypass_reason: str = "") -> Run:
        actor.require("broadcasts.send_campaign", self.bot)
        of_list = [reading.digest_of(self.file), *astuple(self.choices)]
        request = [self.bot.pk, self.text, of_list, sorted(self.tag_names), self.paid]
        idempotency.check_key(key)
        if earlier := runs.find_by_key(key, request):
            return earlier
        return campaigns.send_or_discard(self.draft(actor), key, actor, bypass_reason, request)[0]

    def draft(self, actor: Actor) -> Campaign:
        with transaction.atomic():
            new = campaigns.from_text(self.bot, self.text, actor, self.tag_names, paid=self.paid)
        try:
            upload(new, self.file, self.file_name, self.choices, actor)
        except Refusal:
            campaigns.discard(new, actor)
            raise
        return new


def _as_before(last: RecipientList | None, sheet: Sheet) -> Choices:
    """A file with the heading that named the last list's people is matched in the same way."""
    if not last or (last.key_column, last.key_heading) not in sheet.headings.items():
        return Choices()
    return Choices(last.key_column, last.match_choice)


def _attach(
    campaign: Campaign, sheet: Sheet, choices: Choices, actor: Actor, may_ask_later: bool
) -> RecipientList:
    key = reading.key_of(sheet, campaign.bot, choices)
    listed = RecipientList(
        campaign=campaign,
        file_name=sheet.file_name,
        sha256=sheet.sha256,
        size=len(sheet.rows) + sheet.erased,
        columns=sheet.columns,
        key_column=key.column,
        match=key.match,
        attribute=key.attribute,
        created_at=clock.now(),
    )
    try:
        matching.check(listed)
    except Refusal as problem:
        if not may_ask_later and key.match:
            raise
        if not may_ask_later:
            words = _("%(problem)s Give “column” and “match”. The columns are: %(known)s.")
            raise Refusal(
                words % {"problem": problem, "known": reading.headings_of(sheet)}
            ) from None
        listed.key_column, listed.match, listed.attribute = "", "", None
    rows = _without_erased(listed, sheet.rows)
    if (present := campaign.recipient_list) and _is_repeat(present, listed, rows):
        return present
    verdicts = accounting.judge(listed, rows, {}, None)
    listed.save()
    # No version can name the list yet, so no transaction need hold up the senders.
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        if start:
            batches.let_others_write()
        some = rows[start : start + _ROWS_AT_ONCE]
        batches.insert(ListRow, [_stored(listed, row, verdicts[row.line]) for row in some])
    if len(rows) > _ROWS_AT_ONCE:
        batches.analyze(ListRow, "recipient_list_id", "subscriber_id")
    _set(campaign, listed, actor)
    return listed


def _is_repeat(present: RecipientList, new: RecipientList, rows: list[Row]) -> bool:
    """The same upload again keeps the list, and with it the approval."""
    names = ("sha256", "columns", "key_column", "match", "attribute_id", "run_id", "totals")
    if any(getattr(present, name) != getattr(new, name) for name in names):
        return False
    stored = present.rows.order_by("line").values_list("data", flat=True)
    return list(stored) == [row.data for row in rows]  # it may be another sheet of the file


def _without_erased(listed: RecipientList, rows: list[Row]) -> list[Row]:
    """An old file must not bring back anything of someone who was erased."""
    cells = {row.data.get(listed.key_column, "") for row in rows}
    keys = {cell: key for cell in cells if (key := matching.erasure_key(listed, cell))}
    wanted, known = list(keys.values()), set[str]()
    for start in range(0, len(wanted), batches.size()):
        known |= erasure.erased_among(listed.campaign.bot, wanted[start : start + batches.size()])
    erased = {cell for cell, key in keys.items() if key in known}
    if erased and listed.match != RecipientList.Match.CHAT_ID:  # the rest can pass to others
        erased = {cell for cell, people in matching.people(listed, erased).items() if not people}
    return [row for row in rows if row.data.get(listed.key_column, "") not in erased]


def _stored(listed: RecipientList, row: Row, verdict: accounting.Verdict) -> dict[str, object]:
    return {
        "recipient_list_id": listed.pk,
        "line": row.line,
        "key": matching.key_of(listed, row.data.get(listed.key_column, ""))[: ListRow.KEY_LENGTH],
        "data": row.data,
        "subscriber_id": verdict.subscriber_id,
        "group": verdict.group,
    }


def _set(campaign: Campaign, listed: RecipientList | None, actor: Actor) -> None:
    versions.prepare(campaign)
    with transaction.atomic():
        before = edits.begin(campaign)
        campaign.recipient_list, campaign.goes_to_list = listed, listed is not None
        campaign.save(update_fields=["recipient_list", "goes_to_list", "updated_at"])
        if listed:  # everyone on it is meant to get it
            Campaign.objects.filter(pk=campaign.pk).update(control=0)
            campaign.control = 0
        edits.record(campaign, before, actor)
