import re
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.base import (
    DateTimeInput,
    EditForm,
    Form,
    NameFilter,
    as_validation_error,
)
from broadcasts.admin.forms.checkboxes import Checkboxes
from broadcasts.admin.forms.editor import Editor
from broadcasts.composing import markup, media, versions
from broadcasts.models import Attachment, Button, Campaign, Translation
from subscribers import languages
from subscribers.errors import Refusal
from subscribers.models import Bot

_RULES = ["urgent", "paid", "expires_at", "expires_after_hours"]


def _tidied(text: str) -> str:
    """A faulty text is kept as a draft, so that nothing typed is lost. It cannot be sent."""
    try:
        return markup.normalise(text)
    except Refusal:
        return text


def _size_problem(data: Mapping[str, str]) -> str:
    """Found from what was posted, so that no work is spent on texts that are too large."""
    names = [name for name in data if re.fullmatch(r"(translations-\d+-)?text", name)]
    kept = [name for name in names if name == "text" or not data.get(f"{name[:-4]}DELETE")]
    try:
        versions.check_size(data[name].replace("\r\n", "\n") for name in kept)
    except Refusal as problem:
        return str(problem)
    return ""


class _PartForm(forms.ModelForm):
    def __init__(self, *args: Any, bot: Bot, tidies: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self._tidies = tidies
        if "text" in self.fields:
            self.fields["text"].widget = Editor(bot, lists_attributes=False)

    def clean_text(self) -> str:
        text = self.cleaned_data["text"]
        is_kept = not self.data.get(self.add_prefix("DELETE"))
        return _tidied(text) if self._tidies and is_kept else text

    def clean_language(self) -> str:
        return languages.code(self.cleaned_data["language"])


class _AttachmentForm(_PartForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].widget = forms.FileInput()
        kind: Any = self.fields["kind"]
        kind.choices = [("", _("Choose for me")), *Attachment.Kind.choices]

    def clean(self) -> None:
        super().clean()
        data, attachment = self.cleaned_data, self.instance
        if not (file := data.get("file")) or not self.has_changed():
            return
        if isinstance(file, UploadedFile):
            attachment.file_name, attachment.sha256 = file.name, media.digest(file)
        data["kind"] = data.get("kind") or media.guess_kind(attachment.file_name)
        with as_validation_error():
            media.check_file(file, data["kind"])


def _part(model: Any, fields: list[str], form: Any = _PartForm, most: int = 100) -> Any:
    return forms.inlineformset_factory(
        Campaign, model, form, fields=fields, extra=0, max_num=most, validate_max=True
    )


_PARTS = {
    "translations": _part(Translation, ["language", "text"]),
    "attachments": _part(Attachment, ["file", "kind"], _AttachmentForm, most=20),
    "buttons": _part(Button, ["label", "kind", "value", "row", "language"], most=500),
}


class CampaignForm(EditForm):
    """With its translations, files and buttons, as `parts`."""

    layout = [
        (_("Audience"), Campaign.AUDIENCE),
        (_("Options"), Campaign.OPTIONS),
        (_("Timing"), _RULES),
    ]

    class Meta:
        model = Campaign
        fields = ["name", "text", *Campaign.AUDIENCE, *Campaign.OPTIONS, *_RULES]
        widgets = {
            **dict.fromkeys(Campaign.AUDIENCE, Checkboxes),
            "expires_at": DateTimeInput,
        }

    def __init__(self, data: Any = None, files: Any = None, **kwargs: Any) -> None:
        super().__init__(data, files, **kwargs)
        bot = self.instance.bot
        self.size_problem = _size_problem(data) if data else ""
        options = {"bot": bot, "tidies": not self.size_problem}
        self.parts = {
            name: part(data, files, instance=self.instance, prefix=name, form_kwargs=options)
            for name, part in _PARTS.items()
        }
        self.fields["text"].widget = Editor(bot)
        self.fields["expires_at"].label = _("Expires at (%s)") % timezone.get_current_timezone()
        for name in Campaign.AUDIENCE:
            self.offer(name, (bot.tags if name.endswith("tags") else bot.segments).all())
        self._rule_out_options(bot)

    def _rule_out_options(self, bot: Bot) -> None:
        if not settings.PUBLIC_URL:
            self.rule_out("track_clicks", _("Counting clicks needs PUBLIC_URL set."))
        if not (settings.PUBLIC_URL or bot.receives_updates):
            reason = _("An unsubscribe button needs the bot's updates on, or PUBLIC_URL set.")
            self.rule_out("unsubscribe_button", reason)
        for rule in ("urgent", "paid"):
            if not self.actor.may(f"broadcasts.send_{rule}"):
                self.rule_out(rule, _("You do not have the permission for this."))
        if not bot.paid:
            self.rule_out("paid", _("%s is not set up for paid broadcasts.") % bot)

    def clean_text(self) -> str:
        if self.size_problem:
            raise forms.ValidationError(self.size_problem)
        return _tidied(self.cleaned_data["text"])

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(part.is_valid() for part in self.parts.values())])

    @property
    def has_errors(self) -> bool:
        return self.is_bound and not self.is_valid()

    @transaction.atomic
    def save(self, commit: bool = True) -> Campaign:
        campaign = self.instance
        if campaign.pk:
            # Someone may have published or archived it since it was read.
            locked = Campaign.objects.select_for_update(no_key=True)
            campaign.refresh_from_db(fields=["published", "archived"], from_queryset=locked)
        else:
            campaign.created_by = self.actor.user
        super().save()
        for part in self.parts.values():
            part.save()
        return campaign


class CampaignFilter(NameFilter):
    archived = forms.BooleanField(label=_("Archived"), required=False)

    def narrow(self, rows: QuerySet[Campaign]) -> QuerySet[Campaign]:
        return super().narrow(rows).filter(archived=self.cleaned_data["archived"])


class StartForm(Form):
    """Its token makes the run's key, and its digest proves that staff saw what goes out."""

    token = forms.UUIDField(initial=uuid4, widget=forms.HiddenInput)
    digest = forms.CharField(required=False, widget=forms.HiddenInput)
    bypass_reason = forms.CharField(
        label=_("Emergency: why must this go out without approval?"),
        max_length=500,
        required=False,
        help_text=_("Your reason goes into the audit log."),
    )

    def __init__(self, *args: Any, offers_bypass: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not offers_bypass:
            self.fields["bypass_reason"].widget = forms.HiddenInput()

    def key(self, subject: object) -> str:
        return f"form:{self.cleaned_data['token']}:{subject}"


class DuplicateForm(Form):
    def __init__(self, *args: Any, bots: QuerySet[Bot], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["bot"] = forms.ModelChoiceField(bots, label=_("Bot"), empty_label=None)
