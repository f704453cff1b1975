import json
from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext as _

from broadcasts.admin.forms.checkboxes import Checkboxes
from broadcasts.admin.frame.forms import DateTimeInput, EditForm, as_validation_error
from broadcasts.campaigns import saved_segments, tags_and_links
from broadcasts.team import audience_wording
from subscribers import segments
from subscribers.audiences import Condition
from subscribers.errors import Refusal
from subscribers.models import Segment, SignUpLink, Tag


class TagForm(EditForm):
    class Meta:
        model = Tag
        fields = ["name", "public"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.bot.receives_updates:
            self.rule_out("public", tags_and_links.NO_TOPICS)

    def clean_name(self) -> str:
        with as_validation_error():
            tags_and_links.check_name(self.instance, self.cleaned_data["name"])
        return self.cleaned_data["name"]

    def save(self, commit: bool = True) -> Tag:
        tags_and_links.store_tag(self.instance)
        return self.instance


class SignUpLinkForm(EditForm):
    class Meta:
        model = SignUpLink
        fields = ["code", "tags", "single_use", "expires_at"]
        widgets = {"tags": Checkboxes, "expires_at": DateTimeInput}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("tags", self.instance.bot.tags.all())
        # It may be in print by now.
        self.fields["code"].disabled = bool(self.instance.pk)
        self.fields["code"].required = not (self.instance.bot.is_closed or self["single_use"].data)
        if self.instance.bot.is_closed and not self.instance.pk:
            self.fields["code"].help_text = _(
                "Such as spring-poster. It becomes the source of those who join by the link. "
                "For an invitation leave it empty, and get one that nobody can guess."
            )
        self.fields["single_use"].disabled = bool(self.instance.used_at)
        self.fields["expires_at"].help_text = (
            _("In the time zone %s. Leave it empty for a link that lasts.")
            % timezone.get_current_timezone_name()
        )

    def clean_expires_at(self) -> datetime | None:
        typed, stored = self.cleaned_data["expires_at"], self.instance.expires_at
        if stored and typed == stored.replace(second=0, microsecond=0):
            return stored  # the box shows no seconds
        with as_validation_error():
            tags_and_links.check_expiry(self.instance, typed)
        return typed

    def clean_code(self) -> str:
        with as_validation_error():
            tags_and_links.check_code(self.instance, self.cleaned_data["code"])
        return self.cleaned_data["code"]

    def save(self, commit: bool = True) -> SignUpLink:
        tags_and_links.store_link(self.instance, self.cleaned_data["tags"])
        return self.instance


class _ConditionsField(forms.JSONField):
    """Counts brackets before it parses, because the parser recurses for each."""

    def to_python(self, value: str | None) -> str | None:
        if self._has_too_many_parts(value):
            raise forms.ValidationError(segments.wrong_count())
        return super().to_python(value)

    def bound_data(self, data: str | None, initial: object) -> object:
        return initial if self._has_too_many_parts(data) else super().bound_data(data, initial)

    def _has_too_many_parts(self, written: str | None) -> bool:
        unescaped = (written or "").replace("\\\\", "").replace('\\"', "")
        structure = "".join(unescaped.split('"')[::2])
        return structure.count("[") + structure.count("{") > 4 * segments.MOST_CONDITIONS


class SegmentForm(EditForm):
    class Meta:
        model = Segment
        fields = ["name", "match", "conditions"]
        widgets = {"conditions": forms.HiddenInput}
        field_classes = {"conditions": _ConditionsField}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["conditions"].required = False

    def clean_name(self) -> str:
        with as_validation_error():
            saved_segments.check_name(self.instance, self.cleaned_data["name"])
        return self.cleaned_data["name"]

    def clean_conditions(self) -> list[Condition]:
        with as_validation_error():
            return saved_segments.clean_conditions(self.instance, self.cleaned_data["conditions"])

    def conditions_in_words(self, written: str) -> str:
        bot = self.instance.bot
        try:
            conditions = segments.clean(bot, json.loads(written))
        except (Refusal, ValueError):
            return _("Conditions that are not complete")
        return audience_wording.rule(
            bot, {"name": "", "match": self.instance.match, "conditions": conditions}
        )
