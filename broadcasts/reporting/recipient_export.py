"""A row for each recipient of a run, with codes for programs and words for people."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, tzinfo

from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _

from broadcasts.composing import posts
from broadcasts.lists import checks as list_checks
from broadcasts.models import Click, Delivery, DirectMessage, ListRow, Reason, Run
from broadcasts.reporting import confidentiality
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import batches, id_lists
from subscribers.spreadsheets import Amount, Cell, Row

_OWN = ("chat_id", "state", "reason", "detail", "attempts")
_THEIRS = ("username", "first_name", "last_name")
_HEADER = (*_OWN, *_THEIRS, "time", "result", "explanation", "recalled", "clicks", "clicked_links")
_OF_POSTS = ("arm", "parts_accepted")
_READ_AT_ONCE = 2000  # on SQLite too, since reading holds no lock


def recipient_rows(
    deliveries: QuerySet[Delivery], zone: tzinfo = UTC, reader: Actor = OPERATOR
) -> Iterator[Row]:
    runs = Run.objects.filter(pk__in=deliveries.values("run")).order_by("pk")
    has_keys = any(run.is_rolling for run in runs)
    has_posts = any(run.has_parts or run.test for run in runs)
    has_id = Q(subscriber__external_id__isnull=False) | Q(reason=Reason.NOT_CONNECTED)
    has_ids = deliveries.filter(has_id).exists()
    yield (
        *_HEADER,
        *(["key"] if has_keys else []),
        *(_OF_POSTS if has_posts else []),
        *(["external_id"] if has_ids else []),
    )
    for run in runs:
        for ids in batches.of_ids(deliveries.filter(run=run), most=_READ_AT_ONCE):
            batch = Delivery.objects.filter(pk__in=id_lists.as_sql(ids))
            yield from _rows(run, batch, zone, reader, has_keys, has_posts, has_ids)


def with_rest_of_list(rows: Iterator[Row], run: Run, reader: Actor = OPERATOR) -> Iterator[Row]:
    """Follows a run's recipients with the rows of its list that gave it none."""
    if run.parent_id or not (listed := list_checks.list_of(run.version)):
        yield from rows
        return
    header = [*next(rows), "list_line", "list_key"]
    yield header
    may_read = reader.may(listed.READ_ROWS)
    columns = ("line", "group", "subscriber__chat_id", "data")
    own = {}
    rest: list[dict[str, Cell]] = []
    for line, group, chat_id, data in listed.rows.order_by("line").values_list(*columns).iterator():
        key = data.get(listed.key_column) if may_read else None
        if group == ListRow.Group.READY:
            own[chat_id] = Amount(line), key
        else:
            why = {"reason": group, "explanation": str(ListRow.Group(group).label)}
            result = {"state": "not_sent", "result": _("Not sent"), "chat_id": chat_id}
            rest.append({**result, **why, "list_line": Amount(line), "list_key": key})
    yield from ([*row, *own.get(row[0], ())] for row in rows)
    yield from ([cells.get(str(name)) for name in header] for cells in rest)


def _rows(
    run: Run,
    batch: QuerySet[Delivery],
    zone: tzinfo,
    reader: Actor,
    has_keys: bool,
    has_posts: bool,
    has_ids: bool,
) -> Iterator[Row]:
    people = id_lists.as_sql(filter(None, batch.values_list("subscriber", flat=True)))
    links = dict(run.links.values_list("pk", "address"))
    deleted = run.deleted().filter(subscriber__in=people).values_list("subscriber", "direct", "at")
    recalled = {(person, direct_id): at for person, direct_id, at in deleted}
    messages = DirectMessage.objects.filter(pk__in=batch.values("direct"))
    keys = dict(messages.values_list("pk", "key")) if has_keys else {}
    addressed = dict(messages.values_list("pk", "external_id")) if has_keys and has_ids else {}
    theirs = dict(batch.values_list("subscriber", "subscriber__external_id")) if has_ids else {}
    clicks: dict[int | None, dict[str, int]] = defaultdict(dict)
    # Found by person. Without the sum, a database may read all the run's clicks for each batch.
    found = Click.objects.alias(of_link=F("link") + 0).filter(
        subscriber__in=people, of_link__in=links
    )
    for person, link_id, count in sorted(found.values_list("subscriber", "link", "count")):
        clicks[person][links[link_id]] = count
    labels, reasons = run.delivery_labels, {code: str(words) for code, words in Reason.choices}
    counts_clicks, is_hidden = bool(links), confidentiality.is_hidden(run, reader)

    columns = (
        "subscriber",
        "direct",
        "at",
        "arm",
        "part",
        *_OWN,
        *(f"subscriber__{name}" for name in _THEIRS),
    )
    for row in batch.order_by("pk").values_list(*columns):
        person, direct_id, at, arm, part, chat_id, state, reason, detail, attempts, *names = row
        recalled_at = recalled.get((person, direct_id))
        cells: list[Cell] = [
            chat_id,
            state,
            reason,
            confidentiality.harmless_detail(reason, detail) if is_hidden else detail,
            Amount(attempts),
            *names,
            at and at.astimezone(zone),
            str(Delivery.RECALLED_LABEL) if recalled_at else labels[state],
            reasons.get(reason),
            recalled_at and recalled_at.astimezone(zone),
            Amount(sum(clicks[person].values())) if counts_clicks else None,
            " ".join(clicks[person]),
        ]
        if has_keys:
            cells.append(keys.get(direct_id))
        if has_posts:
            has_post = run.test and (arm is not None or attempts or part)
            accepted = part + 1 if state == Delivery.State.SENT else part
            cells += posts.letter(run.arm_for(arm)) if has_post else None, Amount(accepted)
        if has_ids:
            cells.append(addressed.get(direct_id) or theirs.get(person))
        yield cells
