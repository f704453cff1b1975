"""The time of a change, as `subscribers.changed` needs it."""

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import DateTimeField, Func
from django.db.models.sql.compiler import SQLCompiler


class Stamp(Func):
    """The database's time. Write it inside a transaction, so that it is not before its start."""

    template = "STATEMENT_TIMESTAMP()"
    output_field = DateTimeField()
    allowed_default = True

    def as_sqlite(
        self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **extra: object
    ) -> tuple[str, tuple[str | int, ...]]:
        # SQLite knows only milliseconds. Rounding up can repeat a change, but never hide one.
        return "(STRFTIME('%%Y-%%m-%%d %%H:%%M:%%f', 'NOW') || '999')", ()
