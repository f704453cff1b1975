"""Accounts and roles. Only superusers edit them, since whoever can may give themself any right."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold import forms as unfold_forms
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldBooleanSwitchWidget

from broadcasts.admin.pages import Response, actor_of
from broadcasts.admin.stock import StockAdmin
from broadcasts.models import AuditEntry, BotLimit
from broadcasts.team import changes, describing, passwords
from broadcasts.team.changes import Change
from subscribers.models import Bot

_ACCESS: Any = (_("Access"), {"fields": ["groups", "all_bots", "bots"]})


class _AccessForm(forms.ModelForm):
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("pk"),
        label=_("Role"),
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text=_(
            "A viewer reads. An editor also writes campaigns. A sender also sends and schedules "
            "them. A manager also approves, and looks after bots and subscribers."
        ),
    )
    all_bots = forms.BooleanField(
        label=_("All bots"), required=False, initial=True, widget=UnfoldBooleanSwitchWidget
    )
    bots = forms.ModelMultipleChoiceField(
        Bot.objects.all(),
        label=_("Only these bots"),
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        roles: Any = self.fields["groups"]
        roles.label_from_instance = lambda group: gettext(group.name)
        if limit := BotLimit.objects.filter(user=self.instance.pk).first():
            self.initial.update(all_bots=False, bots=list(limit.bots.all()))

    def clean_bots(self) -> Any:
        if self.cleaned_data["bots"] and self.cleaned_data["all_bots"]:
            raise forms.ValidationError(_("Switch “All bots” off to limit them to these."))
        return self.cleaned_data["bots"]


class _NewUserForm(_AccessForm, unfold_forms.UserCreationForm):
    pass


class _UserForm(_AccessForm, unfold_forms.UserChangeForm):
    pass


_VERBS = {"view": _("View"), "add": _("Add"), "change": _("Change"), "delete": _("Delete")}


def _permission_in_words(permission: Permission) -> str:
    # Django stores the names of permissions in English, and shows them untranslated.
    verb = _VERBS.get(permission.codename.partition("_")[0])
    return f"{permission.content_type.name}: {verb or gettext(permission.name)}"


class _Audited(StockAdmin):
    def formfield_for_manytomany(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_manytomany(db_field, request, **kwargs)
        if db_field.related_model is Permission:
            field.label_from_instance = _permission_in_words
        return field

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        changed = [
            Change(
                str(form[name].label),
                _in_words(form.initial.get(name, form.fields[name].initial)) if change else "",
                _in_words(form.cleaned_data[name]),
            )
            for name in form.changed_data
            if "password" not in name
        ]
        if changed:
            detail = changes.in_words(changed)
            actor_of(request).audit(AuditEntry.Action.ROLE, None, form.instance, detail)

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for row in queryset:
            actor_of(request).audit(AuditEntry.Action.ROLE, None, row, str(_("Deleted")))
        return super().log_deletions(request, queryset)


def _in_words(value: object) -> str:
    if isinstance(value, list | QuerySet):
        return ", ".join(sorted(map(str, value)))
    return describing.value(value)


def _change_own_password(request: HttpRequest, extra_context: None = None) -> Response:
    with passwords.changed_by(actor_of(request)):
        return _stock_password_change(request, extra_context)


_stock_password_change = admin.site.password_change
admin.site.password_change = _change_own_password  # type: ignore[assignment]
admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, _Audited):  # type: ignore[misc]
    form, add_form = _UserForm, _NewUserForm
    change_password_form = unfold_forms.AdminPasswordChangeForm
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2"]}), _ACCESS]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "is_active"]}),
        _ACCESS,
        (_("Further rights"), {"fields": ["is_superuser", "user_permissions"]}),
    ]
    filter_horizontal = ["user_permissions"]
    list_display = ["username", "roles", "is_superuser", "is_active", "last_login"]
    list_filter = ["groups", "is_active"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("groups")

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def user_change_password(
        self, request: HttpRequest, id: str, form_url: str = ""
    ) -> HttpResponse:
        with passwords.changed_by(actor_of(request)):
            return super().user_change_password(request, id, form_url)

    @admin.display(description=_("Role"))
    def roles(self, user: User) -> str:
        return ", ".join(gettext(group.name) for group in user.groups.all())

    def save_model(self, request: HttpRequest, user: User, form: Any, change: bool) -> None:
        user.is_staff = True
        super().save_model(request, user, form, change)
        if form.cleaned_data["all_bots"]:
            BotLimit.objects.filter(user=user).delete()
        else:
            BotLimit.objects.get_or_create(user=user)[0].bots.set(form.cleaned_data["bots"])


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, _Audited):  # type: ignore[misc]
    pass
