"""The form of one part of a post. With prefixes, a page can hold several."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from broadcasts.admin.forms.editor import Editor, MessageField, tidied
from broadcasts.admin.forms.part_rows import (
    EXPLANATION,
    AttachmentForm,
    ButtonForm,
    FaithfulForm,
    RowForm,
    TranslationForm,
)
from broadcasts.composing import media, posts, versions
from broadcasts.composing.texts import check_size
from broadcasts.models import Attachment, Button, Part, Translation
from subscribers import languages
from subscribers.errors import Refusal

_ROWS: dict[str, type[TranslationForm | AttachmentForm | ButtonForm]] = {
    "translations": TranslationForm,
    "attachments": AttachmentForm,
    "buttons": ButtonForm,
}
_FORMSETS = {
    name: forms.modelformset_factory(
        row.Meta.model, row, extra=0, can_delete=True, max_num=row.MOST, validate_max=True
    )
    for name, row in _ROWS.items()
}


class TypedText(NamedTuple):
    name: str  # of its field on the page
    language: str | None  # "" for the main message, and None while none is chosen
    text: str


class PartForm(FaithfulForm):
    """Once validated, this form can give its message even if half filled in."""

    class Meta:
        model = Part
        exclude = ["campaign", "arm", "position"]
        field_classes = {"text": MessageField}
        widgets = {"explanation": EXPLANATION}

    def __init__(self, data: Any = None, files: Any = None, **kwargs: Any) -> None:
        super().__init__(data, files, label_suffix="", **kwargs)
        bot = self.instance.campaign.bot
        self.fields["text"].widget = Editor(bot, listed=self.instance.campaign.recipient_list)
        self.size_problem = _size_problem(data, self.add_prefix("")) if data else ""
        self.is_article = bool(self["article"].value())
        options = {"bot": bot, "tidies": not self.size_problem, "is_article": self.is_article}
        self.formsets = self.make_formsets(data=data, files=files, form_kwargs=options)
        if self.is_bound:
            for row in (rows := self._file_rows()):
                row.is_alone, row.has_caption = (
                    len(rows) == 1 and not self.is_article,
                    bool(self["text"].data),
                )

    def make_formsets(self, **arguments: Any) -> dict[str, forms.BaseFormSet]:
        return {
            name: formset(
                prefix=self.add_prefix(name),
                queryset=_ROWS[name].Meta.model.objects.filter(part=self.instance.pk),
                **arguments,
            )
            for name, formset in _FORMSETS.items()
        }

    def clean_text(self) -> str:
        if self.size_problem:
            raise forms.ValidationError(self.size_problem)
        return tidied(self.cleaned_data["text"], self.is_article)

    def clean(self) -> None:
        super().clean()
        if not self.takes_text():  # so a translation is there only for its buttons
            for row in self._rows("translations"):
                row.fields["text"].required = False
        chosen = [typed.language for typed in self.texts()]
        if twice := next((each for each in chosen if each and chosen.count(each) > 1), None):
            words = _("There are two translations into %s: remove one.")
            raise forms.ValidationError(words % languages.name(twice))

    def takes_text(self) -> bool:
        kinds = (row.instance.kind for row in self._file_rows() if row.is_valid())
        return all(media.FILE_KINDS[kind].length_limit for kind in kinds if kind)

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(each.is_valid() for each in self.formsets.values())])

    def has_changed(self) -> bool:
        return super().has_changed() or any(each.has_changed() for each in self.formsets.values())

    @property
    def has_errors(self) -> bool:
        return bool(self.errors) or any(
            formset.non_form_errors() or any(row.errors for row in self._rows(name))
            for name, formset in self.formsets.items()
            if self.is_bound
        )

    def texts(self) -> list[TypedText]:
        found = [TypedText(self.add_prefix("text"), "", self.cleaned_data.get("text", ""))]
        for row in self._rows("translations"):
            row.is_valid()
            language = languages.code(row.cleaned_data.get("language", "")) or None
            text = row.cleaned_data.get("text", "")
            found.append(TypedText(row.add_prefix("text"), language, text))
        return found

    def variants(self) -> list[str]:
        return [typed.language for typed in self.texts() if typed.language is not None]

    def attachments(self) -> list[Attachment]:
        """The files for a preview, which is given their names and not their content."""
        data = cast(QueryDict, self.data)
        names, kinds = (data.getlist(self.add_prefix(key)) for key in ("file_name", "file_kind"))
        return [
            Attachment(
                file_name=name, kind=kind if kind in media.FILE_KINDS else media.guess_kind(name)
            )
            for name, kind in zip(names, kinds, strict=False)
        ]

    def written(self) -> posts.Written:
        """Rows that are not filled in yet are left out."""
        if self.size_problem:
            raise Refusal(self.size_problem)
        translations = [
            Translation(
                language=typed.language, text=typed.text, explanation=row.instance.explanation
            )
            for typed, row in zip(self.texts()[1:], self._rows("translations"), strict=True)
            if typed.language
        ]
        return posts.Written(
            self.instance, translations, self.attachments(), self._arranged_buttons()
        )

    def save(self, commit: bool = True) -> Part:
        """Saving leaves the part's place alone, which someone may have changed meanwhile."""
        part: Part = self.instance
        part.save(update_fields=list(self.fields) if part.pk else None)
        for formset in self.formsets.values():
            for row in formset:
                row.instance.part = part
            cast(forms.BaseModelFormSet, formset).save()
        self._store_order_of_buttons()
        versions.make_tags(part.campaign.bot, part.buttons.all())
        return part

    def _arranged_buttons(self) -> list[Button]:
        rows = [row for row in self._rows("buttons") if row.is_valid() and row.cleaned_data]
        places = {row: row.cleaned_data["position"] for row in rows}
        rows.sort(key=lambda row: (places[row] is None, places[row] or 0))
        return [row.instance for row in rows]

    def _store_order_of_buttons(self) -> None:
        """Within a row they go by id, so those that were rearranged are stored anew."""
        wanted = sorted(self._arranged_buttons(), key=lambda button: button.row)
        if wanted != sorted(wanted, key=lambda button: (button.row, button.pk)):
            for button in wanted:
                button.delete()
                button.save()

    def _file_rows(self) -> list[AttachmentForm]:
        return cast(list[AttachmentForm], self._rows("attachments"))

    def _rows(self, name: str) -> list[RowForm]:
        return [row for row in self.formsets.get(name, ()) if not row.is_removed]


def _size_problem(data: Mapping[str, str], prefix: str) -> str:
    """Found from what was posted, so that no work is spent on texts that are too large."""
    names = [name for name in data if re.fullmatch(rf"{prefix}(translations-\d+-)?text", name)]
    kept = [name for name in names if not data.get(f"{name[:-4]}DELETE")]
    try:
        check_size(data[name].replace("\r\n", "\n") for name in kept)
    except Refusal as problem:
        return str(problem)
    return ""
