"""Reads the database that a restore replaces, which may lack later versions' tables and columns."""

from django.db import connection
from django.db.models import Model


def fields(model: type[Model]) -> set[str]:
    """The names of the model's fields that this database has. Empty if it lacks the table."""
    look, table = connection.introspection, model._meta.db_table
    if table not in look.table_names():
        return set()
    with connection.cursor() as cursor:
        columns = {column.name for column in look.get_table_description(cursor, table)}
    return {field.name for field in model._meta.fields if field.column in columns}
