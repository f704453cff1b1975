from typing import Any

from django import forms
from django.utils.translation import gettext as _

from broadcasts.admin.forms.base import EditForm, as_validation_error
from broadcasts.bot import staff_chats
from subscribers import segments, tags
from subscribers.models import Segment, SignUpLink, Tag


class TagForm(EditForm):
    class Meta:
        model = Tag
        fields = ["name", "public"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.bot.receives_updates:
            self.rule_out("public", _("A send-only bot has no /settings: switch its updates on."))

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if tags.by_name(self.instance.bot).get(name.lower(), self.instance) != self.instance:
            raise forms.ValidationError(_("This bot already has a tag of that name."))
        return name


class SignUpLinkForm(EditForm):
    class Meta:
        model = SignUpLink
        fields = ["code", "tags"]
        widgets = {"tags": forms.CheckboxSelectMultiple}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("tags", self.instance.bot.tags.all())
        # It may be in print by now.
        self.fields["code"].disabled = bool(self.instance.pk)

    def clean_code(self) -> str:
        code = self.cleaned_data["code"]
        others = self.instance.bot.links.exclude(pk=self.instance.pk)
        if code.startswith(staff_chats.CODE_PREFIX) or others.filter(code=code).exists():
            raise forms.ValidationError(_("That code is taken."))
        return code


class SegmentForm(EditForm):
    class Meta:
        model = Segment
        fields = ["name", "match", "conditions"]
        widgets = {"conditions": forms.HiddenInput}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["conditions"].required = False

    def clean_conditions(self) -> list[segments.Condition]:
        with as_validation_error():
            return segments.clean(self.instance.bot, self.cleaned_data["conditions"])
