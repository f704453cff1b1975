from typing import Any

from django.db import models


class PagingIndex(models.Index):
    """An index that, on PostgreSQL, only a query with a lower bound on `id` can use.

    Its statistics say that a new run has no rows, so any index that begins with the run looks as
    good as the right one, and each claim would read the whole run.
    """

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **kwargs: Any) -> Any:
        condition = models.Q(id__gt=0) if schema_editor.connection.vendor == "postgresql" else None
        index = models.Index(fields=self.fields, name=self.name, condition=condition)
        return index.create_sql(model, schema_editor, using, **kwargs)
