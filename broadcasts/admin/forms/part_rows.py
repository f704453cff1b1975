"""The rows of a part's form: its translations, files and buttons."""

import re
from typing import Any

from django import forms
from django.core.files import File
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import file_previews
from broadcasts.admin.forms.editor import Editor, MessageField, tidied
from broadcasts.admin.forms.languages import ChosenLanguageSelect, LanguageField
from broadcasts.admin.frame.forms import as_validation_error
from broadcasts.botapi import limits
from broadcasts.campaigns import defaults
from broadcasts.composing import draft_messages, media
from broadcasts.models import Attachment, Button, Campaign, Translation
from subscribers.models import Bot

EXPLANATION = forms.Textarea({"rows": 2, "dir": "auto"})
_SCHEME_OR_USER = re.compile(r"[a-z][a-z0-9+-]*:(?!\d)|[^/]*@", re.IGNORECASE)


class FaithfulForm(forms.ModelForm):
    """A text that nobody has changed stays as it is stored, even if a program wrote it untidily."""

    is_article = False

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> object:
        stored = super().get_initial_for_field(field, field_name)
        return tidied(stored or "", self.is_article) if isinstance(field, MessageField) else stored

    def clean(self) -> None:
        super().clean()
        for name, value in self.cleaned_data.items():
            field = self.fields[name]
            is_text = isinstance(field, forms.CharField) and name in self.initial
            if is_text and value == field.to_python(self[name].initial):
                self.cleaned_data[name] = self.initial[name]


class RowForm(FaithfulForm):
    def __init__(
        self, *args: Any, bot: Bot, tidies: bool = True, is_article: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.bot, self.tidies, self.is_article = bot, tidies, is_article

    @property
    def is_removed(self) -> bool:
        return bool(self.data.get(self.add_prefix("DELETE")))


class TranslationForm(RowForm):
    MOST = 100

    class Meta:
        model = Translation
        fields = ["language", "text", "explanation"]
        widgets = {"explanation": EXPLANATION}
        field_classes = {"text": MessageField}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["text"].widget = Editor(self.bot, lists_attributes=False)
        self.fields["language"] = LanguageField(
            label=_("Language"),
            empty_label=_("Choose a language"),
            stored=self.initial.get("language", ""),
        )

    def clean_text(self) -> str:
        text = self.cleaned_data["text"]
        if not self.instance.pk and text and text == defaults.footer_of(self.bot):
            raise forms.ValidationError(_("Write the translation above the footer, or remove it."))
        return tidied(text, self.is_article) if self.tidies and not self.is_removed else text


class ButtonForm(RowForm):
    MOST = 500

    # Given once the page's lines have been arranged. What is stored is the order of their ids.
    position = forms.IntegerField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Button
        fields = ["label", "value", "kind", "tag", "correct", "style", "row", "language"]
        widgets = {"row": forms.HiddenInput}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # It need not be a known language, because it must be a translation's.
        self.fields["language"].widget = ChosenLanguageSelect(_("The main message"))
        style: Any = self.fields["style"]
        style.choices = [("", _("Plain")), *Button.Style.choices]
        if self["kind"].value() in Button.ASKING:
            self.fields["value"].required = False
        self.fields["value"].widget.attrs |= {
            "data-asking-label": _("Value in exports"),
            "data-asking-hint": _("Value in exports (optional)"),
        }

    def has_changed(self) -> bool:
        """A new line that was only arranged is still empty."""
        is_new = self.empty_permitted and not self.instance.pk
        return bool(set(self.changed_data) - ({"row", "position"} if is_new else set()))

    def clean_value(self) -> str:
        """Telegram would take an address without a scheme for http."""
        value = self.cleaned_data["value"]
        is_address = self["kind"].value() in ("url", "web_app") and "value" in self.changed_data
        is_bare = limits.is_link(value.partition("{")[0]) and not _SCHEME_OR_USER.match(value)
        return f"https://{value}" if is_address and is_bare else value

    def clean_tag(self) -> str:
        """The page hides it for the other kinds."""
        return self.cleaned_data["tag"] if self["kind"].value() in Button.ASKING else ""

    def clean_correct(self) -> bool:
        """A translation's options are right or wrong as the main ones are."""
        is_main_option = self["kind"].value() == Button.Kind.OPTION and not self["language"].value()
        return self.cleaned_data["correct"] and is_main_option


def uploads_of(bot: Bot) -> QuerySet[Attachment]:
    return Attachment.objects.filter(part__campaign__in=Campaign.objects.filter(bot=bot))


class AttachmentForm(RowForm):
    MOST = limits.ARTICLE_FILES

    earlier = forms.ModelChoiceField(
        Attachment.objects.none(),
        required=False,
        widget=forms.HiddenInput,
        error_messages={"invalid_choice": _("That upload has been deleted: add the file again.")},
    )

    drop_cover = forms.BooleanField(label=_("Remove the cover"), required=False)

    # What else its message holds, which the part's form fills in.
    is_alone = has_caption = False

    class Meta:
        model = Attachment
        fields = ["file", "kind", "position", "spoiler", "cover"]
        widgets = {
            "file": forms.FileInput,
            "position": forms.HiddenInput,
            "cover": forms.FileInput({"accept": "image/jpeg,image/png,image/webp"}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        kind: Any = self.fields["kind"]
        kind.choices = [("", _("Choose for me")), *Attachment.Kind.choices]
        earlier: Any = self.fields["earlier"]
        earlier.queryset = uploads_of(self.bot)
        self.fields["file"].required = not self["earlier"].value()

    @property
    def shown(self) -> Attachment | None:
        """The stored file that the row stands for."""
        return (
            self.instance if self.instance.pk else getattr(self, "cleaned_data", {}).get("earlier")
        )

    @property
    def picture(self) -> str:
        """The address of the picture that stands for the stored file, if there is one."""
        if not (stored := self.shown) or not stored.kind:
            return ""
        return file_previews.of(draft_messages.file_of(stored), stored.part.campaign).address

    def clean_position(self) -> int:
        position = self.cleaned_data["position"]
        return self.instance.position if position is None else position

    def clean(self) -> None:
        super().clean()
        data, attachment = self.cleaned_data, self.instance
        if earlier := data.get("earlier"):
            data["file"] = earlier.file
            attachment.file_name, attachment.sha256 = earlier.file_name, earlier.sha256
        if not (file := data.get("file")):
            return
        with as_validation_error():
            self._take_cover(file)
            if {"file", "kind", "earlier"} & set(self.changed_data):
                self._take_file(file)
            if kind := media.FILE_KINDS.get(data.get("kind", "")):
                kind.check_effects(data["spoiler"], bool(attachment.cover_sha256))

    def _take_cover(self, video: File) -> None:
        if isinstance(cover := self.cleaned_data.get("cover"), UploadedFile):
            media.check_cover(cover, video)
            self.instance.cover_sha256 = media.digest(cover)
        elif self.cleaned_data["drop_cover"]:
            self.cleaned_data["cover"], self.instance.cover_sha256 = False, ""

    def _take_file(self, file: File) -> None:
        data, attachment = self.cleaned_data, self.instance
        if isinstance(file, UploadedFile):
            attachment.file_name, attachment.sha256 = file.name, media.digest(file)
        if not data.get("kind") and self.is_alone:
            has_more = self.has_caption or data["spoiler"] or bool(attachment.cover_sha256)
            data["kind"] = media.guess_from_content(file, attachment.file_name, has_more)
        data["kind"] = data.get("kind") or media.guess_kind(attachment.file_name)
        media.check_file(file, data["kind"])
