"""Queries that are repeated many times a second, or within one page. Each becomes SQL only once.

Django takes several times longer to write a small query than the database takes to run it.
A decorated function is ordinary Django code, but it is called with blanks for its positional
arguments, so it must only hand those on to the query. Each is a value that is never None, or a
collection of numbers or of texts. Keyword arguments arrive as they are, and each combination gets
its own SQL.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Expression, Model, QuerySet, Value
from django.db.models import query as querysets
from django.db.models.sql import Query, UpdateQuery
from django.db.models.sql.compiler import SQLCompiler

Arguments = ParamSpec("Arguments")
Table = TypeVar("Table", bound=Model)
Row = TypeVar("Row")

# The rows to change, and their columns' new values.
Change = tuple[QuerySet[Model], Mapping[str, object]]
_Sql = tuple[str, tuple[str | int, ...]]
_MOST_KEPT = 200


def select(build: Callable[Arguments, QuerySet[Table, Row]]) -> Callable[Arguments, list[Row]]:
    known: dict[object, _Select] = {}

    @wraps(build)
    def run(*values: Arguments.args, **fixed: Arguments.kwargs) -> list[Row]:
        key = _shape_of(values, fixed)
        if not (statement := known.get(key)):
            if len(known) >= _MOST_KEPT:
                known.clear()
            rows = build(*_blanks_for(values), **fixed)  # type: ignore[arg-type]
            statement = known[key] = _Select(rows)
        return statement.fetch(values)

    return run


def update(build: Callable[Arguments, Change]) -> Callable[Arguments, int]:
    """The decorated function returns how many rows it changed."""
    known: dict[object, _Statement] = {}

    @wraps(build)
    def run(*values: Arguments.args, **fixed: Arguments.kwargs) -> int:
        key = _shape_of(values, fixed)
        if key not in known:
            rows, columns = build(*_blanks_for(values), **fixed)  # type: ignore[arg-type]
            query = rows.query.chain(UpdateQuery)
            assert isinstance(query, UpdateQuery)
            query.add_update_values(dict(columns))
            known[key] = _Statement(query)
        if not known[key].sql:
            return 0
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(*known[key].filled(values, connection))
            return cursor.rowcount

    return run


def related(row: Model, name: str) -> list[Any]:
    """What `row.<name>.all()` reads, unless a list has read it ahead."""
    if name in getattr(row, "_prefetched_objects_cache", ()):
        return list(getattr(row, name).all())
    relation: Any = row._meta.get_field(name)
    found = _related(row.pk, relation=relation)
    if relation.one_to_many:
        for each in found:
            setattr(each, relation.remote_field.name, row)
    return found


@select
def _related(pk: int, *, relation: Any) -> QuerySet[Model]:
    rows: QuerySet[Model] = relation.related_model._default_manager.all()
    return rows.filter(**{relation.remote_field.name: pk})


def insert(row: Model) -> None:
    """Writes a new row, which does not learn its id. It sends no signal."""
    connection, meta = connections[DEFAULT_DB_ALIAS], row._meta
    fields = [each for each in meta.fields if not each.primary_key]
    columns = ", ".join(f'"{each.column}"' for each in fields)
    values = [each.get_db_prep_save(each.pre_save(row, True), connection) for each in fields]
    with connection.cursor() as cursor:
        blanks = ", ".join(["%s"] * len(fields))
        cursor.execute(f"INSERT INTO {meta.db_table} ({columns}) VALUES ({blanks})", values)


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


class _BlankList(_Blank):
    """Numbers go into the SQL's text, since a parameter for each would cost more than the query."""

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> _Sql:
        return f"<list {self.position}>", (self,)  # type: ignore[return-value]


def _is_list(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _shape_of(values: Sequence[object], fixed: Mapping[str, object]) -> tuple[object, ...]:
    return *[not value and _is_list(value) for value in values], *fixed.items()


def _blanks_for(values: Sequence[object]) -> list[object]:
    """Django sees an empty collection, so that it can leave out a condition or the whole query."""
    return [
        (_BlankList(position, 0) if value else []) if _is_list(value) else _Blank(position, value)
        for position, value in enumerate(values)
    ]


class _Statement:
    def __init__(self, query: Query) -> None:
        self.compiler = query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self.sql, self._params = self.compiler.as_sql()
        except EmptyResultSet:
            self.sql, self._params = "", ()

    def filled(self, values: Sequence[Any], connection: BaseDatabaseWrapper) -> _Sql:
        sql, params = self.sql, []
        for param in self._params:
            if not isinstance(param, _Blank):
                params.append(param)
            elif not isinstance(param, _BlankList):
                value = values[param.position]
                params.append(param.output_field.get_db_prep_value(value, connection))
            elif isinstance(next(iter(given := values[param.position])), str):
                sql = sql.replace(f"<list {param.position}>", ",".join(["%s"] * len(given)))
                params += given
            else:
                sql = sql.replace(f"<list {param.position}>", ",".join(f"{n:d}" for n in given))
        return sql, tuple(params)


class _Select(_Statement):
    """Reads rows as a queryset does, with all that is the same for each call worked out once."""

    def __init__(self, rows: QuerySet[Any, Any]) -> None:
        super().__init__(rows.query)
        columns = [column[0] for column in self.compiler.select]
        self._converters = self.compiler.get_converters(columns)
        readers: dict[type, Callable[[Sequence[object]], object]] = {
            querysets.ValuesListIterable: tuple,
            querysets.FlatValuesListIterable: lambda row: row[0],
            querysets.ValuesIterable: lambda row: dict(zip(names, row, strict=True)),
        }
        names = list(rows.query.selected or ())
        self._read = readers.get(rows._iterable_class) or self._model_reader()

    def fetch(self, values: Sequence[object]) -> list[Any]:
        if not self.sql:
            return []
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(*self.filled(values, connection))
            with connection.wrap_database_errors:
                rows: Iterable[Sequence[object]] = cursor.cursor.fetchall()
        if self._converters:
            rows = self.compiler.apply_converters(rows, self._converters)
        return list(map(self._read, rows))

    def _model_reader(self) -> Callable[[Sequence[object]], Model]:
        info, columns = self.compiler.klass_info, self.compiler.select
        own = slice(info["select_fields"][0], info["select_fields"][-1] + 1)
        names = [column[0].target.attname for column in columns[own]]
        relations = querysets.get_related_populators(info, columns, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

        def read(row: Sequence[object]) -> Model:
            found: Model = info["model"].from_db(DEFAULT_DB_ALIAS, names, row[own])
            for relation in relations:
                relation.populate(row, found)
            for name, position in self.compiler.annotation_col_map.items():
                setattr(found, name, row[position])
            return found

        return read
