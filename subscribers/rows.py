from collections.abc import Mapping

from django.db.models import Model


def assign(row: Model, values: Mapping[str, object]) -> None:
    """Sets a row's fields without saving it. A name that is no field raises an error."""
    for name, value in values.items():
        setattr(row, row._meta.get_field(name).name, value)
