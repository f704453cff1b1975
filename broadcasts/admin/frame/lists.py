"""How a list is narrowed and paged."""

from functools import cached_property
from typing import Any

from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest


class FilteredList(ChangeList):
    """A list that only its filter form narrows, so an address cannot query other columns."""

    model_admin: Any

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        return {}

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        self.filter_form = form = self.model_admin.filters(request)
        rows = super().get_queryset(request, exclude_parameters)
        return form.narrow(rows) if form.is_valid() else rows.none()

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.full_result_count = self.result_count  # or the theme repeats it in the heading


class Pages(Paginator):
    template_name = "telecast/parts/pages.html"


class FirstPages(Pages):
    """A paginator for a list that grows without end, and would take ever longer to count."""

    MOST_ROWS = 100_000

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return rows.order_by()[: self.MOST_ROWS].count()

    @property
    def is_cut(self) -> bool:
        return self.count == self.MOST_ROWS
