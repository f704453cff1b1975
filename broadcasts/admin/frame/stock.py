"""The base of the pages that keep Django's own forms: accounts, roles and Celery's tables."""

from functools import partial
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin

from broadcasts.admin.frame import form_keys, kept_work, stale
from broadcasts.admin.frame.pages import Response, form_state, must_ask_again, posted


class ForSuperusers:
    def has_module_permission(self, request: Any, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_view_permission = has_add_permission = has_module_permission
    has_change_permission = has_delete_permission = has_module_permission


class StockAdmin(ForSuperusers, ModelAdmin):
    """Gives those forms what Telecast's own have: a key, a marker, and work that is kept."""

    change_form_before_template = "telecast/parts/form_state.html"

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        kept_work.disarm(request)
        view = partial(super().changeform_view, request, object_id, *args, **kwargs)

        @transaction.atomic
        def save() -> Response:
            # Locked before Django reads it, so that of two saves at one moment one is stale.
            if object_id and (row := self.get_object(request, object_id)):
                self.model._default_manager.select_for_update().filter(pk=row.pk).first()
            return view()

        if request.method != "POST":
            return view()
        return form_keys.once(request, save, adds=object_id is None)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        view = partial(super().changelist_view, request, *args, **kwargs)
        return form_keys.press_once(request, view)

    def get_form(self, request: HttpRequest, obj: Model | None = None, **kwargs: Any) -> Any:
        plain: Any = super().get_form(request, obj, **kwargs)

        class Checked(plain):
            def __init__(self, *_posted: object, **options: object) -> None:
                if obj:
                    stale.compare(request, plain(**options))
                super().__init__(**posted(request), **options)

            def clean(self) -> object:
                if must_ask_again(request):
                    raise forms.ValidationError(_("Nothing was saved."))
                return super().clean()

        return Checked

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Response:
        if kept_work.is_put_back(request):
            kept_work.hide_errors(context["adminform"].form)
            context["errors"] = []
        context |= form_state(request)
        return super().render_change_form(request, context, *args, **kwargs)
