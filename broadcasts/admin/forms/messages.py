"""What the forms that write a message share: a campaign's, and a correction's."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from broadcasts.admin.forms.editor import Editor, tidied
from broadcasts.admin.forms.message_parts import FaithfulForm, PartForm
from broadcasts.admin.frame.forms import EditForm
from broadcasts.botapi.json_types import Json
from broadcasts.composing import examples, posts
from broadcasts.composing.message import Message, Place
from broadcasts.composing.texts import check_size
from broadcasts.models import Attachment, Campaign, Part, Translation
from subscribers import languages
from subscribers.errors import Refusal
from subscribers.models import Subscriber


class Written(NamedTuple):
    name: str  # of its field on the page
    language: str | None  # "" for the main message, and None while none is chosen
    text: str


class MessageForm(FaithfulForm, EditForm):
    """Its rows are `parts`. Once validated, it can give its message even if half filled in."""

    def __init__(self, data: Any = None, files: Any = None, **kwargs: Any) -> None:
        super().__init__(data, files, **kwargs)
        bot = self.instance.bot
        self.fields["text"].widget = Editor(bot)
        self.size_problem = _size_problem(data) if data else ""
        options = {"bot": bot, "tidies": not self.size_problem}
        self.parts = self.make_parts(data=data, files=files, form_kwargs=options)

    def make_parts(self, **arguments: object) -> dict[str, forms.BaseFormSet]:
        raise NotImplementedError

    @property
    def place(self) -> Place:
        """Of the message that it edits."""
        raise NotImplementedError

    @property
    def copy_of(self) -> Json | None:
        return None if any(self.place) else self.instance.copy_of

    def attachments(self) -> list[Attachment]:
        raise NotImplementedError

    def recipients(self) -> QuerySet[Subscriber]:
        raise NotImplementedError

    def example_for(self, message: Message) -> Json:
        """The data of its preview."""
        return examples.if_needed(message, self.instance)

    def clean_text(self) -> str:
        if self.size_problem:
            raise forms.ValidationError(self.size_problem)
        return tidied(self.cleaned_data["text"])

    def clean(self) -> None:
        super().clean()
        chosen = [written.language for written in self.texts()]
        if twice := next((each for each in chosen if each and chosen.count(each) > 1), None):
            words = _("There are two translations into %s: remove one.")
            raise forms.ValidationError(words % languages.name(twice))

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(part.is_valid() for part in self.parts.values())])

    def has_changed(self) -> bool:
        return super().has_changed() or any(part.has_changed() for part in self.parts.values())

    @property
    def has_errors(self) -> bool:
        parts = self.parts.values()
        return bool(self.errors) or any(
            part.non_form_errors() or any(row.errors for row in part if not row.is_removed)
            for part in (parts if self.is_bound else [])
        )

    def texts(self) -> list[Written]:
        found = [Written("text", "", self.cleaned_data.get("text", ""))]
        for row in self._rows("translations"):
            row.is_valid()
            language = languages.code(row.cleaned_data.get("language", "")) or None
            found.append(
                Written(row.add_prefix("text"), language, row.cleaned_data.get("text", ""))
            )
        return found

    def variants(self) -> list[str]:
        return [written.language for written in self.texts() if written.language is not None]

    def compose(self, check_length: bool = True) -> Message:
        """With the messages that the page does not show."""
        raise NotImplementedError

    def typed(self, holder: Campaign | Part) -> posts.Written:
        """Rows that are not filled in yet are left out."""
        if self.size_problem:
            raise Refusal(self.size_problem)
        translations = [
            Translation(language=written.language, text=written.text)
            for written in self.texts()
            if written.language
        ]
        rows = self._rows("buttons")
        buttons = [row.instance for row in rows if row.is_valid() and row.cleaned_data]
        return posts.Written(holder, translations, self.attachments(), buttons)

    def _rows(self, name: str) -> list[PartForm]:
        return [row for row in self.parts.get(name, ()) if not row.is_removed]


def _size_problem(data: Mapping[str, str]) -> str:
    """Found from what was posted, so that no work is spent on texts that are too large."""
    names = [name for name in data if re.fullmatch(r"(translations-\d+-)?text", name)]
    kept = [name for name in names if name == "text" or not data.get(f"{name[:-4]}DELETE")]
    try:
        check_size(data[name].replace("\r\n", "\n") for name in kept)
    except Refusal as problem:
        return str(problem)
    return ""
