from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Model
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.forms import EditForm, NameFilter
from broadcasts.admin.frame.pages import actor_of
from broadcasts.campaigns import attribute_changes, attribute_uses
from broadcasts.runtime.admin_urls import address
from subscribers import attributes
from subscribers.models import Attribute


class AttributeForm(EditForm):
    name = forms.CharField(
        label=_("Name"),
        max_length=attributes.NAME_LENGTH,
        help_text=_("“Loyalty level” becomes loyalty_level, which messages and segments can use."),
    )

    class Meta:
        model = Attribute
        fields = ["name"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["name"] = attributes.new_name_of(self.instance) or self.instance.name


@admin.register(Attribute)
class AttributeAdmin(EditableAdmin):
    form = AttributeForm
    filter_form = NameFilter
    edit_template = "attribute"
    list_display = ["name", "field", "remark", "bot"]
    list_select_related = ["bot", "renaming"]
    ordering = ["name"]
    when_empty = _("An attribute is a detail of your own about each person, such as their city.")

    @admin.display(description=_("In a message"))
    def field(self, attribute: Attribute) -> str:
        return f"{{{{ {attribute.name} }}}}"

    @admin.display(description=_("Remark"))
    def remark(self, attribute: Attribute) -> object:
        if name := attributes.new_name_of(attribute):
            return _("Being renamed to “%s”") % name
        if attribute.problem:
            return _("Its renaming was given up")
        return _("Holds typed answers") if attribute.has_typed_answers else None

    def context(self, request: HttpRequest, attribute: Attribute) -> dict[str, object]:
        if not attribute.pk:
            return {}
        users = attribute_uses.editable(attribute)
        return {
            "users": [(capfirst(user._meta.verbose_name), user) for user in users],
            "obstacles": list(attribute_uses.obstacles(attribute)),
            "new_name": attributes.new_name_of(attribute),
        }

    def store(self, request: HttpRequest, form: AttributeForm) -> str | None:
        attribute, name, actor = form.instance, form.cleaned_data["name"], actor_of(request)
        if not attribute.pk:
            added = attribute_changes.add(attribute.bot, name, actor)
            messages.success(request, _("Added “%s”. Fill it in on a person's page.") % added)
            return address(Attribute)
        self.require_unchanged(request, attribute)
        attribute_changes.rename(attribute, name, actor)
        if not (attribute.problem or attributes.new_name_of(attribute)):
            messages.success(request, _("Saved."))
        return None

    def check_deletable(self, attribute: Attribute) -> None:
        attribute_changes.check_deletable(attribute)

    def effect_of_deleting(self, attribute: Model) -> str:
        return str(_("Every subscriber loses their value of it."))

    def remove(self, request: HttpRequest, attribute: Attribute) -> None:
        attribute_changes.delete(attribute, actor_of(request))
