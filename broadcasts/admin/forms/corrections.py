"""The form of a correction. It holds a run's messages, and leaves the campaign alone."""

from copy import copy
from typing import Any, NamedTuple, cast

from django import forms
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from broadcasts.admin.forms.campaigns import StartForm
from broadcasts.admin.forms.editor import MessageField
from broadcasts.admin.forms.messages import MessageForm
from broadcasts.admin.forms.part_rows import ButtonForm, TranslationForm
from broadcasts.admin.forms.parts import PartForm
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import amendment_checks
from broadcasts.composing import (
    buttons,
    data_truncation,
    draft_messages,
    media,
    posts,
    utm,
)
from broadcasts.composing.articles import tags
from broadcasts.composing.message import MediaFile, Message, Place
from broadcasts.lists import checks as list_checks
from broadcasts.models import Attachment, Campaign, Delivery, Part, Run
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.models import Subscriber


class SentPartForm(PartForm):
    """This form opens with a message of a version, which has no stored rows."""

    class Meta:
        model = Part
        fields = ["text", "article", "caption_above"]
        field_classes = {"text": MessageField}

    def __init__(
        self, *args: Any, campaign: Campaign, start: Message, is_preview: bool, **kwargs: Any
    ) -> None:
        self.start, self._is_preview = start, is_preview
        campaign = copy(campaign)
        campaign.utm_campaign = ""
        for name in Campaign.OPTIONS:
            setattr(campaign, name, getattr(start, name))
        part = Part(campaign=campaign, text=start.variants[""]["text"], copy_of=start.copy_of)
        part.article = start.article
        part.caption_above = start.caption_above
        super().__init__(*args, instance=part, **kwargs)
        if not start.is_visual:
            del self.fields["caption_above"]
        for item, file in enumerate(self.start.media):
            is_document = file["kind"] == Attachment.Kind.DOCUMENT
            self.fields[f"file_{item}"] = forms.FileField(
                label=_("Replace “%s” with") % file["name"],
                required=False,
                widget=forms.FileInput({"data-replaces": item, "data-as-document": is_document}),
            )
            if start.is_visual:
                self.fields[f"spoiler_{item}"] = forms.BooleanField(
                    label=_("Hide “%s” as a spoiler") % file["name"],
                    required=False,
                    initial="spoiler" in file,
                )

    def fix_files(self) -> None:
        """For a kind whose file Telegram cannot replace."""
        for bound in self.file_fields():
            bound.field.disabled, bound.field.help_text = True, media.CANNOT_REPLACE

    def takes_text(self) -> bool:
        return bool(self.start.length_limit)

    def effect_fields(self) -> list[forms.BoundField]:
        spoilers = [bound for bound in self if bound.name.startswith("spoiler_")]
        return [*spoilers, self["caption_above"]] if spoilers else []

    def compose(self, check_length: bool) -> Message:
        """A message that nobody has touched stays exactly as it is, so it needs no edit."""
        if not (self.has_changed() or any(map(self._announced, self.file_fields()))):
            return self.start
        own = draft_messages.compose_all(self.instance.campaign, [[self.written()]], check_length)
        return utm.applied(own, self.start.utm)

    def written(self) -> posts.Written:
        """An article's text goes on naming a file that has been replaced."""
        written = super().written()
        names = {
            sent["name"]: new.file_name
            for sent, new in zip(self.start.media, written.attachments, strict=True)
        }
        written.part = copy(written.part)
        written.part.text = tags.with_renamed_files(written.part.text, names)
        for translation in written.translations:
            translation.text = tags.with_renamed_files(translation.text, names)
        return written

    def file_fields(self) -> list[forms.BoundField]:
        return [self[f"file_{item}"] for item in range(len(self.start.media))]

    def clean(self) -> None:
        super().clean()
        for bound, attachment in zip(self.file_fields(), self.attachments(), strict=True):
            if upload := self.cleaned_data.get(bound.name):
                try:
                    media.check_file(upload, attachment.kind)
                except Refusal as problem:
                    self.add_error(bound.name, str(problem))

    def store_files(self) -> None:
        for bound, attachment in zip(self.file_fields(), self.attachments(), strict=True):
            upload, path = self.cleaned_data[bound.name], str(attachment.file.name)
            if upload and not default_storage.exists(path):
                default_storage.save(path, upload)

    def make_formsets(self, **arguments: Any) -> dict[str, forms.BaseFormSet]:
        def formset(name: str, row: Any, initial: list[dict[str, object]]) -> forms.BaseFormSet:
            limits = {"max_num": row.MOST, "validate_max": True}
            made = forms.formset_factory(row, extra=0, can_delete=True, **limits)
            return made(prefix=self.add_prefix(name), initial=initial, **arguments)

        formsets = {"translations": formset("translations", TranslationForm, self._translations())}
        if self.start.kind.takes_buttons:
            formsets["buttons"] = formset("buttons", ButtonForm, self._button_rows())
        return formsets

    def attachments(self) -> list[Attachment]:
        made = [
            _attachment(file, self.cleaned_data.get(bound.name), self._announced(bound))
            for file, bound in zip(self.start.media, self.file_fields(), strict=True)
        ]
        for item, attachment in enumerate(made):
            attachment.spoiler = self.cleaned_data.get(f"spoiler_{item}", False)
        return made

    def _announced(self, bound: forms.BoundField) -> str:
        """A preview is given a new file's name, and not its content."""
        return cast(str, self.data.get(f"{bound.html_name}_name", "")) if self._is_preview else ""

    def _translations(self) -> list[dict[str, object]]:
        variants = self.start.variants.items()
        return [{"language": code, "text": variant["text"]} for code, variant in variants if code]

    def _button_rows(self) -> list[dict[str, object]]:
        """A translation that has the main message's buttons gets none of its own."""
        main = self.start.variants[""]["buttons"]
        return [
            forms.model_to_dict(button, ButtonForm.Meta.fields) | {"language": language}
            for language, variant in self.start.variants.items()
            if not language or variant["buttons"] != main
            for button in buttons.from_keyboard(variant["buttons"])
        ]


class Section(NamedTuple):
    """One message on the page. It has no form if Telegram cannot edit it."""

    place: Place
    key: str  # by which the preview names it
    name: str
    message: Message
    form: SentPartForm | None


class CorrectionForm(MessageForm, StartForm):
    """A form for all messages of `start`, which keep their options."""

    def __init__(
        self,
        data: Any = None,
        files: Any = None,
        *,
        run: Run,
        start: Message,
        is_preview: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(data, files, **kwargs)
        self.run, self.campaign, self._start = run, copy(run.campaign), start
        self.campaign.recipient_list = list_checks.list_of(run.version)  # not the draft's
        self.sent_parts: dict[Place, SentPartForm] = {}
        for place in amendment_checks.editable_places(start):
            message = start.by_place[place]
            self.sent_parts[place] = SentPartForm(
                data,
                files,
                campaign=self.campaign,
                start=posts.as_written(message) if len(start.by_place) > 1 else message,
                is_preview=is_preview,
                prefix=f"part{_key(place)}" if self.sent_parts else None,
            )
            if not message.kind.replaces_files and amendment_checks.has_reached_anyone(run):
                self.sent_parts[place].fix_files()
        if not self.sent_parts:
            raise Refusal(phrases.of(start.kind.why_uneditable))
        asked = [place for place in self.sent_parts if _key(place) == self.data.get("part")]
        self._place = asked[0] if asked else min(self.sent_parts)
        self.part = self.sent_parts[self._place]

    @property
    def place(self) -> Place:
        return self._place

    @property
    def placed(self) -> dict[Place, PartForm]:
        return {**self.sent_parts}

    def part_sections(self) -> list[Section]:
        return [
            Section(place, _key(place), self._name(place), message, self.sent_parts.get(place))
            for place, message in self._start.by_place.items()
        ]

    def compose(self, check_length: bool = True) -> Message:
        composed = {}
        for place, part in self.sent_parts.items():
            with draft_messages.naming_place(self._name(place)):
                composed[place] = part.compose(check_length)
        return posts.with_replaced(self._start, composed)

    def example_for(self, message: Message) -> Json:
        return data_truncation.to_fit(message, self.run.data) or super().example_for(message)

    def recipients(self) -> QuerySet[Subscriber]:
        reached = [Delivery.State.SENT, *Delivery.OPEN]
        return Subscriber.objects.filter(deliveries__run=self.run, deliveries__state__in=reached)

    def _name(self, place: Place) -> str:
        return posts.name(place, self._start.posts)


def _key(place: Place) -> str:
    return f"{place.arm}_{place.part}"


def _attachment(sent: MediaFile, upload: File | None, announced_name: str) -> Attachment:
    kind, name = sent["kind"], sent["name"]
    sha256, path = sent["key"].partition(":")[2], sent["path"]
    if upload:
        name, sha256 = str(upload.name), media.digest(upload)
        path = f"media/{sha256}"  # so that submitting it again asks for the same correction
    elif announced_name:
        name, sha256 = announced_name, ""
    # A document can hold anything, and a name does not tell a note or a sticker.
    if (upload or announced_name) and media.FILE_KINDS[kind].media_types:
        kind = media.guess_kind(name)
    made = Attachment(kind=kind, sha256=sha256, file=path, file_name=name)
    if (cover := sent.get("cover")) and media.FILE_KINDS[kind].takes_cover:
        made.cover, made.cover_sha256 = cover["path"], cover["key"].partition(":")[2]
    return made
