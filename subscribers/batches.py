"""Reads and writes many rows in pieces that hold neither much memory nor a lock for long."""

import json
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

Item = TypeVar("Item")


def size() -> int:
    # On SQLite all writers share one lock, which senders need ten times a second.
    return 500 if connection.vendor == "sqlite" else 2000


def let_others_write() -> None:
    # SQLite has no queue for its lock: waiters poll, and only get in during a gap.
    if connection.vendor == "sqlite":
        time.sleep(0.03)


def of_ids(rows: QuerySet[Model], after: int = 0, most: int = 0) -> Iterator[list[int]]:
    ordered = rows.order_by("pk").values_list("pk", flat=True)
    while ids := list(ordered.filter(pk__gt=after)[: most or size()]):
        yield ids
        after = ids[-1]


def without_repeats(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Parts items into rounds: the first of each key, then the second of each, and so on."""
    rounds: list[list[Item]] = []
    seen: Counter[Hashable] = Counter()
    for item in items:
        if seen[own := key(item)] == len(rounds):
            rounds.append([])
        rounds[seen[own]].append(item)
        seen[own] += 1
    return rounds


def insert(
    model: type[Model],
    rows: Sequence[dict[str, Any]],
    unique: Sequence[str] = (),
    overwrite: Sequence[str] = (),
    returning: str = "",
    add: Sequence[str] = (),
) -> list[Any]:
    """Insert rows keyed by column, and skip, overwrite or add to those that clash on `unique`.

    They travel as one JSON parameter, because `bulk_create` is several times slower.
    """
    if not rows:
        return []
    quote = connection.ops.quote_name
    table = quote(model._meta.db_table)
    columns = ", ".join(map(quote, rows[0]))
    if connection.vendor == "sqlite":
        values = ", ".join(f"json_extract(value, '$.{column}')" for column in rows[0])
        source = f"SELECT {values} FROM json_each(%s) WHERE true"
    else:
        source = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
    on_conflict = "DO NOTHING"
    changes = [f"{name} = excluded.{name}" for name in map(quote, overwrite)]
    changes += [f"{name} = {table}.{name} + excluded.{name}" for name in map(quote, add)]
    if changes:
        on_conflict = f"({', '.join(map(quote, unique))}) DO UPDATE SET {', '.join(changes)}"
    statement = f"INSERT INTO {table} ({columns}) {source} ON CONFLICT {on_conflict}"
    if returning:
        statement += f" RETURNING {returning}"
    with connection.cursor() as cursor:
        cursor.execute(statement, [json.dumps(rows, default=_as_stored, ensure_ascii=False)])
        return cursor.fetchall() if returning else []


def insert_from(model: type[Model], rows: QuerySet[Model], **columns: Any) -> int:
    """Insert a row of these expressions for each of `rows`, unless it clashes. Returns how many."""
    quote = connection.ops.quote_name
    try:
        select, values = rows.values_list(*columns.values()).query.sql_with_params()
    except EmptyResultSet:  # Django writes no SQL for a condition that nothing can meet
        return 0
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {target} {select} ON CONFLICT DO NOTHING", values)
        return cursor.rowcount


def analyze(model: type[Model], *columns: str) -> None:
    """Show PostgreSQL the new values of these columns, which it may not notice for a long time.

    Until then it expects no rows of a new bot or list, and reads them all to find a few.
    """
    if connection.vendor == "postgresql":
        table, *names = map(connection.ops.quote_name, (model._meta.db_table, *columns))
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {table} ({', '.join(names)})")


def by_own_id(as_json: str, as_text: bool = False) -> RawSQL:
    """A value for one UPDATE of many rows, which each row looks up in one JSON object."""
    lookup = "(%s)::jsonb ->> id::text" if as_text else "(%s)::jsonb -> id::text"
    if connection.vendor == "sqlite":
        lookup = """json_extract(%s, '$."' || id || '"')"""
    return RawSQL(lookup, [as_json])


def _as_stored(value: datetime | Decimal) -> str:
    return str(value) if isinstance(value, Decimal) else _stored_time(value)


@lru_cache(1024)
def _stored_time(moment: datetime) -> str:
    return str(connection.ops.adapt_datetimefield_value(moment))
