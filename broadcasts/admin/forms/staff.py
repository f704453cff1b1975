from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import Group, Permission, User
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.checkboxes import Checkboxes
from broadcasts.admin.frame.forms import EditForm, FilterForm, Form
from broadcasts.models import ApiKey, BotLimit
from broadcasts.team import accounts, roles, single_sign_on
from subscribers.models import Bot


class _RightsField(forms.ModelMultipleChoiceField):
    widget = Checkboxes

    def __init__(self, **options: Any) -> None:
        super().__init__(Permission.objects.none(), required=False, **options)

    def label_from_instance(self, permission: Permission) -> str:
        return accounts.right_in_words(permission)


def _offer_rights(form: EditForm, name: str) -> None:
    """Rights of other apps open no page here, so they are shown only to keep one that is held."""
    is_held = Q(pk__in=[right.pk for right in form.initial.get(name, [])])
    is_ours = Q(content_type__app_label__in=("subscribers", "broadcasts"))
    form.offer(name, Permission.objects.filter(is_ours | is_held).select_related("content_type"))


class PersonForm(EditForm):
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("pk"),
        label=_("Role"),
        required=False,
        widget=Checkboxes,
        help_text=_(
            "A viewer reads. An editor also writes campaigns. A sender also sends and schedules "
            "them. A manager also approves, and looks after bots and subscribers. Support "
            "reads and answers the inbox."
        ),
    )
    is_superuser = forms.BooleanField(
        label=_("Superuser"),
        required=False,
        help_text=_("May do everything, with every bot, and looks after staff and API keys."),
    )
    all_bots = forms.BooleanField(label=_("All bots"), required=False, initial=True)
    bots = forms.ModelMultipleChoiceField(
        Bot.objects.all(), label=_("Only these bots"), required=False, widget=Checkboxes
    )
    user_permissions = _RightsField(label=_("Beyond their role"))

    class Meta:
        model = User
        fields = [
            "username",
            "first_name",
            "last_name",
            "groups",
            "is_superuser",
            "user_permissions",
        ]
        labels = {
            "username": _("Username"),
            "first_name": _("First name"),
            "last_name": _("Last name"),
        }
        help_texts = {"username": _("Letters, digits and @ . + - _")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _offer_rights(self, "user_permissions")
        if limit := BotLimit.objects.filter(user=self.instance.pk).first():
            self.initial.update(all_bots=False, bots=list(limit.bots.all()))
        if single_sign_on.decides_roles() and single_sign_on.is_linked(self.instance):
            self._leave_to_provider("groups")
            if single_sign_on.decides_superusers():
                self._leave_to_provider("is_superuser")

    def _leave_to_provider(self, name: str) -> None:
        words = _("Their groups at %s decide this, each time they log in.")
        self.fields[name].disabled = True
        self.fields[name].help_text = words % settings.TELECAST_OIDC_NAME

    def clean_username(self) -> str:
        name = User.normalize_username(self.cleaned_data["username"])
        if name != self.instance.username:
            others = User.objects.exclude(pk=self.instance.pk)
            if others.filter(username__iexact=name).exists():
                raise forms.ValidationError(_("Someone else has this username."))
        return name

    def clean_bots(self) -> QuerySet[Bot]:
        bots, has_all = self.cleaned_data["bots"], self.cleaned_data["all_bots"]
        if bots and has_all:
            raise forms.ValidationError(_("Switch “All bots” off to limit them to these."))
        if not bots and not has_all:
            raise forms.ValidationError(_("Choose at least one bot, or switch “All bots” on."))
        if bots and self.cleaned_data["is_superuser"]:
            raise forms.ValidationError(_("A superuser cannot be limited to some bots."))
        return bots


class RoleForm(EditForm):
    permissions = _RightsField(label=_("Rights"))

    class Meta:
        model = Group
        fields = ["name", "permissions"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _offer_rights(self, "permissions")
        if roles.is_ready_made(self.instance):  # by its name it is translated, and given new rights
            del self.fields["name"]


class _KeysField(forms.ModelMultipleChoiceField):
    def label_from_instance(self, key: ApiKey) -> str:
        return f"{key} ({', '.join(map(str, key.bots.all()))})"


class LeavingForm(Form):
    def __init__(self, user: User, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if keys := accounts.keys_of(user):
            self.fields["revoke"] = _KeysField(
                keys,
                label=_("Also revoke these API keys, which they made"),
                help_text=_(
                    "They may still have a copy of each. A key that is not revoked keeps "
                    "working, and revoking one stops the program that uses it for good."
                ),
                required=False,
                widget=Checkboxes,
            )


class StaffFilter(FilterForm):
    role = forms.ModelChoiceField(
        Group.objects.order_by("pk"), label=_("Role"), required=False, empty_label=_("Any")
    )
    searched = "username"

    def narrow(self, rows: QuerySet[User]) -> QuerySet[User]:
        if text := self.chosen.get("q"):
            names = Q(first_name__icontains=text) | Q(last_name__icontains=text)
            rows = rows.filter(names | Q(username__icontains=text))
        if role := self.chosen.get("role"):
            rows = rows.filter(groups=role)
        if bot := self.chosen.get("bot"):
            kept_from_it = BotLimit.objects.exclude(bots=bot).values("user")
            rows = rows.exclude(pk__in=kept_from_it, is_superuser=False)
        return rows


class RoleFilter(FilterForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["bot"]
