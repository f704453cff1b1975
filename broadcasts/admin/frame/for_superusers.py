"""The base of the pages of accounts and roles. Whoever edits those can give themself any right."""

from typing import NoReturn

from django.http import Http404, HttpRequest
from django.urls import URLPattern

from broadcasts.admin.frame.base import EditableAdmin, ScopedAdmin
from broadcasts.admin.frame.stock import ForSuperusers

# A superuser has every permission, and nobody else can be given one that does not exist.
SUPERUSER = "auth.superuser"


class SuperusersAdmin(ForSuperusers, EditableAdmin):
    search_fields: list[str] = []
    list_filter: list[str] = []

    def permission(self, verb: str) -> str:
        return SUPERUSER

    def get_urls(self) -> list[URLPattern]:
        """Django's own routes follow ours, for the history and for setting a password."""
        return [*super().get_urls(), *super(ScopedAdmin, self).get_urls()]

    def change_view(self, request: HttpRequest, *args: object, **kwargs: object) -> NoReturn:
        """Reached only by an id that is not plain digits. It would pass by our checks."""
        raise Http404

    delete_view = change_view
