"""Queries that a sender repeats many times a second. Each is put into SQL only once.

Django takes several times longer to write a small query than the database takes to run it.
A decorated function is ordinary Django code, but it is called with blanks for its positional
arguments, so it must only hand those on to the query. Each is a value that is never None, or a
collection of ids. Keyword arguments arrive as they are, and each combination gets its own SQL.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import wraps
from typing import ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Expression, Model, QuerySet, Value
from django.db.models.sql import UpdateQuery
from django.db.models.sql.compiler import SQLCompiler

Arguments = ParamSpec("Arguments")
Table = TypeVar("Table", bound=Model)
Row = TypeVar("Row")

# The rows to change, and their columns' new values.
Change = tuple[QuerySet[Model], Mapping[str, object]]
_Sql = tuple[str, tuple[str | int, ...]]
_MOST_KEPT = 200


def select(build: Callable[Arguments, QuerySet[Table, Row]]) -> Callable[Arguments, list[Row]]:
    known: dict[object, tuple[QuerySet[Table, Row], _Statement]] = {}

    @wraps(build)
    def run(*values: Arguments.args, **fixed: Arguments.kwargs) -> list[Row]:
        key = tuple(fixed.items())
        if not (found := known.get(key)):
            if len(known) >= _MOST_KEPT:
                known.clear()
            rows = build(*_blanks_for(values), **fixed)  # type: ignore[arg-type]
            found = known[key] = rows, _Statement.of(rows.query.get_compiler(DEFAULT_DB_ALIAS))
        rows, statement = found[0].all(), found[1]
        # Django still runs the SQL and reads its rows, through a compiler that has it ready.
        compiler = copy(statement.compiler)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        compiler.as_sql = lambda *args, **kwargs: statement.filled(values)  # type: ignore[method-assign]
        rows.query.get_compiler = lambda *args, **kwargs: compiler  # type: ignore[method-assign]
        return list(rows)

    return run


def update(build: Callable[Arguments, Change]) -> Callable[Arguments, int]:
    """The decorated function returns how many rows it changed."""
    known: dict[object, _Statement] = {}

    @wraps(build)
    def run(*values: Arguments.args, **fixed: Arguments.kwargs) -> int:
        key = tuple(fixed.items())
        if key not in known:
            rows, columns = build(*_blanks_for(values), **fixed)  # type: ignore[arg-type]
            query = rows.query.chain(UpdateQuery)
            assert isinstance(query, UpdateQuery)
            query.add_update_values(dict(columns))
            known[key] = _Statement.of(query.get_compiler(DEFAULT_DB_ALIAS))
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(*known[key].filled(values))
            return cursor.rowcount

    return run


def save(row: Model, names: Collection[str] = ()) -> None:
    """Writes these fields of a row that exists, or all of them. It sends no signal."""
    connection, meta = connections[DEFAULT_DB_ALIAS], row._meta
    fields = [each for each in meta.fields if not each.primary_key]
    if names:
        fields = [each for each in fields if each.name in names]
    columns = ", ".join(f'"{each.column}" = %s' for each in fields)
    values = [each.get_db_prep_save(getattr(row, each.attname), connection) for each in fields]
    with connection.cursor() as cursor:
        statement = f'UPDATE {meta.db_table} SET {columns} WHERE "{meta.pk.column}" = %s'
        cursor.execute(statement, [*values, row.pk])


class _Blank(Expression):
    """Stands among the SQL's parameters for the argument at `position`."""

    def __init__(self, position: int, example: object) -> None:
        super().__init__(Value(example).output_field)
        self.position = position

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> _Sql:
        return "%s", (self,)  # type: ignore[return-value]


class _BlankIds(Expression):
    """Ids go into the SQL's text, because a parameter for each would cost more than the query."""

    def __init__(self, position: int) -> None:
        super().__init__(Value(0).output_field)
        self.position = position

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> _Sql:
        return f"<ids {self.position}>", ()


def _are_ids(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def _blanks_for(values: Sequence[object]) -> list[Expression]:
    return [
        _BlankIds(position) if _are_ids(value) else _Blank(position, value)
        for position, value in enumerate(values)
    ]


@dataclass(frozen=True)
class _Statement:
    compiler: SQLCompiler
    sql: str
    params: Sequence[str | int]

    @classmethod
    def of(cls, compiler: SQLCompiler) -> "_Statement":
        return cls(compiler, *compiler.as_sql())

    def filled(self, values: Sequence[object]) -> _Sql:
        connection, sql = connections[DEFAULT_DB_ALIAS], self.sql
        for position, value in enumerate(values):
            if isinstance(value, Collection) and _are_ids(value):
                ids = ",".join(f"{pk:d}" for pk in value)
                sql = sql.replace(f"<ids {position}>", ids or "NULL")
        params = list(self.params)
        for index, param in enumerate(params):
            if isinstance(param, _Blank):
                value = values[param.position]
                params[index] = param.output_field.get_db_prep_value(value, connection)
        return sql, tuple(params)
