"""The base of Telecast's admin classes. It keeps every page to the staff member's own bots."""

import inspect
from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from unfold.admin import ModelAdmin

from broadcasts.admin.frame import additions, form_keys, kept_work, navigation, stale
from broadcasts.admin.frame.forms import FilterForm
from broadcasts.admin.frame.lists import FilteredList, Pages
from broadcasts.admin.frame.pages import (
    PAGES,
    Page,
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    posted,
    show,
)
from broadcasts.runtime.admin_urls import address
from broadcasts.team import edits
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.models import Bot


class ScopedAdmin(ModelAdmin):
    """A list, a page for each row, and the methods that are marked with `pages.page`."""

    bot_path = "bot"
    filter_form = FilterForm
    when_empty: Label = ""

    actions: Any = None
    list_before_template = "telecast/parts/list_header.html"
    show_full_result_count = False
    show_add_link = False
    empty_value_display = '<span class="tc-none">-</span>'  # which a phone leaves out
    list_per_page = 50
    paginator = Pages

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows, actor = super().get_queryset(request), actor_of(request)
        return rows.filter(**{f"{self.bot_path}__in": actor.bots()}) if actor.is_limited else rows

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> Any:
        return FilteredList

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions = super().get_actions(request)
        actions.pop("delete_selected", None)
        return {
            name: action
            for name, action in actions.items()
            if request.user.has_perm(action[0].permission)
        }

    def filters(self, request: HttpRequest) -> Any:
        return self.filter_form(request.GET, actor=actor_of(request), bot_path=self.bot_path)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        tools = allowed(request, self.list_tools(request))
        context = {"tools": tools, "title": navigation.title_of(self.model)}
        return form_keys.press_once(request, partial(super().changelist_view, request, context))

    def list_tools(self, request: HttpRequest) -> Iterable[Tool]:
        return ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def permission(self, verb: str) -> str:
        return f"{self.opts.app_label}.{verb}_{self.opts.model_name}"

    def routes(self) -> dict[str, tuple[Callable[..., Response], Page]]:
        methods = inspect.getmembers(type(self), inspect.isfunction)
        found = {name: (getattr(self, name), PAGES[m]) for name, m in methods if m in PAGES}
        found |= {view.__name__: (view, PAGES[view]) for view in additions.views(self.model)}
        return found | {"change": (self.detail, Page(self.permission("view"), True, False))}

    def get_urls(self) -> list[URLPattern]:
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"

        def guard(view: Callable[..., Response]) -> Callable[..., Response]:
            return kept_work.returning_after_login(self.admin_site.admin_view(view))

        urls = [path("", guard(self.changelist_view), name=f"{prefix}_changelist")]
        for name, (view, rule) in self.routes().items():
            route = f"{name.replace('_', '-')}/"
            if rule.of_object:
                route = f"<int:pk>/{route}"
            urls.append(path(route, guard(self._guarded(view, rule)), name=f"{prefix}_{name}"))
        return urls

    def detail(self, request: HttpRequest, obj: Any) -> Response:
        raise NotImplementedError

    def _guarded(self, view: Callable[..., Response], rule: Page) -> Callable[..., Response]:
        def guarded(request: HttpRequest, pk: int | None = None) -> Response:
            if not rule.admits(request):
                raise PermissionDenied
            kept_work.disarm(request)
            found: list[Model] = []

            def submit() -> Response:
                # Found only now, so that the repeat of a deletion is led on, and gets no 404.
                if rule.of_object:
                    found.append(get_object_or_404(self.get_queryset(request), pk=pk))
                if rule.post_only and request.method != "POST":
                    return HttpResponseNotAllowed(["POST"])
                if rule.post_only and (doubt := form_keys.doubt(request)):
                    raise Refusal(doubt)
                return view(request, *found)

            try:
                if rule.only_reads:
                    return submit()
                return form_keys.once(request, submit, adds=view.__name__ == "add")
            except Refusal as problem:
                messages.error(request, str(problem))
                is_own_page = view == self.detail or not found
                return redirect(address(self.model if is_own_page else found[0]))
            except Http404:
                if stale.FIELD not in request.POST or rule.only_reads:
                    raise
                return self._deleted_meanwhile(request)

        return guarded

    def _deleted_meanwhile(self, request: HttpRequest) -> Response:
        response = show(request, "gone", self.model, texts=kept_work.typed_texts(request))
        response.status_code = 404
        return response


def list_action(label: Label, permission: str) -> Callable[[Any], Any]:
    def mark(action: Any) -> Any:
        action.short_description, action.permission = label, permission
        return action

    return mark


def for_one_bot(
    request: HttpRequest, model: type[Model], add: Callable[[Bot], Response]
) -> Response:
    """Asks which bot a new row is for, where there are several."""
    bots = list(actor_of(request).bots())
    if not bots:
        messages.info(request, _("Add a bot first."))
        return redirect(address(Bot))
    asked_for = [bot for bot in bots if str(bot.pk) == request.GET.get("bot")]
    if len(bots := asked_for or bots) > 1:
        return show(request, "choose_bot", model, title=_("For which bot?"), bots=bots)
    return add(bots[0])


class EditableAdmin(ScopedAdmin):
    """An admin whose forms run in no transaction, unlike Django's, so they may call Telegram."""

    edit_template = "edit"
    add_label: Label = gettext_lazy("Add")
    can_delete = True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(self.permission("add"))

    def routes(self) -> dict[str, tuple[Callable[..., Response], Page]]:
        routes = {"add": (self.add, Page(self.permission("add"), False, False))} | super().routes()
        if self.can_delete:
            routes["delete"] = (self.delete, Page(self.permission("delete"), True, False))
        return routes

    def add(self, request: HttpRequest) -> Response:
        return for_one_bot(request, self.model, partial(self.add_for, request))

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        return self.detail(request, self.model(bot=bot))

    def detail(self, request: HttpRequest, obj: Any) -> Response:
        may_edit = request.user.has_perm(self.permission("change" if obj.pk else "add"))
        if request.method == "POST" and not may_edit:
            raise PermissionDenied
        stored = copy(obj)  # validating the form overwrites `obj`
        form = None
        if obj.pk and may_edit:
            stale.compare(request, form := self.form_for(request, obj))
        if (typed := posted(request)) or form is None:
            form = self.form_for(request, obj, **typed)

        def perform() -> Response:
            return redirect(self.store(request, form) or self.after_saving(request, obj))

        context = partial(self._page_context, request, stored)
        return confirm(request, obj, perform, form, self.edit_template, context, may_edit=may_edit)

    def _page_context(self, request: HttpRequest, obj: Any) -> dict[str, object]:
        context = self.context(request, obj)
        tools = list(self.tools(request, obj)) if obj.pk else []
        if obj.pk and self.can_delete and request.user.has_perm(self.permission("delete")):
            try:
                self.check_deletable(obj)
                tools.append(Tool(_("Delete"), address(obj, "delete"), self.permission("delete")))
            except Refusal as problem:
                context["why_not_deleted"] = str(problem)
        title = str(obj) if obj.pk else _("New %s") % self.opts.verbose_name
        return context | {"tools": allowed(request, tools), "title": title}

    def form_for(self, request: HttpRequest, obj: Model, **arguments: object) -> forms.BaseForm:
        return self.form(instance=obj, actor=actor_of(request), **arguments)

    def tools(self, request: HttpRequest, obj: Any) -> Iterable[Tool]:
        return ()

    def context(self, request: HttpRequest, obj: Any) -> dict[str, object]:
        return {}

    def store(self, request: HttpRequest, form: Any) -> str | None:
        """An admin that must ask before it stores returns the address of its question."""
        with transaction.atomic():
            before = edits.begin(form.instance)
            self.require_unchanged(request, form.instance)
            form.save()
            edits.record(form.instance, before, actor_of(request))
        self.report_saving(request, form.instance)
        return None

    def report_saving(self, request: HttpRequest, obj: Any) -> None:
        messages.success(request, _("Saved."))

    def require_unchanged(self, request: HttpRequest, obj: Model) -> None:
        """Call this under a lock that every save takes, so that of two at once only one wins."""
        if stored := self.model._default_manager.filter(pk=obj.pk).first():
            stale.require_unchanged(request, self.form_for(request, stored))

    def after_saving(self, request: HttpRequest, obj: Any) -> str:
        return address(obj)

    def delete(self, request: HttpRequest, obj: Any) -> Response:
        self.check_deletable(obj)

        def perform() -> Response:
            self.remove(request, obj)
            messages.success(request, _("Deleted."))
            return redirect(address(self.model))

        title, warning = _("Delete “%s”?") % obj, _("This cannot be undone.")
        words = {"title": title, "text": self.effect_of_deleting(obj), "warning": warning}
        return confirm(request, obj, perform, button=_("Delete"), **words)

    def effect_of_deleting(self, obj: Model) -> str:
        """What else changes, for the confirmation."""
        return ""

    def check_deletable(self, obj: Any) -> None:
        """Raises a refusal for what is still in use."""

    @transaction.atomic
    def remove(self, request: HttpRequest, obj: Any) -> None:
        edits.record_deletion(obj, actor_of(request))
        obj.delete()
