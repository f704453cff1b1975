"""The form of a correction. It holds one of a run's messages, and leaves the campaign alone."""

from copy import copy
from typing import Any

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
from broadcasts.composing import buttons, data_truncation, media, posts, utm, versions
from broadcasts.composing.message import MediaFile, Message, Place
from broadcasts.models import Attachment, Campaign, Delivery, Part, Run
from subscribers.errors import Refusal
from subscribers.models import Subscriber


class SentPartForm(PartForm):
    """This form opens with a message of a version, which has no stored rows."""

    class Meta:
        model = Part
        fields = ["text"]
        field_classes = {"text": MessageField}

    def __init__(self, *args: Any, campaign: Campaign, start: Message, **kwargs: Any) -> None:
        self.start = start
        part = Part(campaign=campaign, text=start.variants[""]["text"], copy_of=start.copy_of)
        super().__init__(*args, instance=part, **kwargs)
        for item, file in enumerate(self.start.media):
            label = _("Replace “%s” with") % file["name"]
            self.fields[f"file_{item}"] = forms.FileField(label=label, required=False)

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
            formsets["buttons"] = formset("buttons", ButtonForm, self._buttons())
        return formsets

    def attachments(self) -> list[Attachment]:
        return [
            _attachment(file, self.cleaned_data.get(bound.name))
            for file, bound in zip(self.start.media, self.file_fields(), strict=True)
        ]

    def _translations(self) -> list[dict[str, object]]:
        variants = self.start.variants.items()
        return [{"language": code, "text": variant["text"]} for code, variant in variants if code]

    def _buttons(self) -> list[dict[str, object]]:
        """A translation that has the main message's buttons gets none of its own."""
        main = self.start.variants[""]["buttons"]
        return [
            forms.model_to_dict(button, ButtonForm.Meta.fields) | {"language": language}
            for language, variant in self.start.variants.items()
            if not language or variant["buttons"] != main
            for button in buttons.from_keyboard(variant["buttons"])
        ]


class CorrectionForm(MessageForm, StartForm):
    """A form for one message of `start`, which keeps its options and all the other messages."""

    part: SentPartForm

    def __init__(
        self,
        data: Any = None,
        files: Any = None,
        *,
        run: Run,
        start: Message,
        place: Place,
        **kwargs: Any,
    ) -> None:
        super().__init__(data, files, **kwargs)
        self.run, self._whole, self._place = run, start, place
        shown = start.by_place[place]
        if len(start.by_place) > 1:
            shown = posts.as_written(shown)
        self.campaign = copy(run.campaign)
        self.campaign.utm_campaign = ""
        for name in Campaign.OPTIONS:
            setattr(self.campaign, name, getattr(shown, name))
        self.part = SentPartForm(data, files, campaign=self.campaign, start=shown)

    @property
    def place(self) -> Place:
        return self._place

    def compose(self, check_length: bool = True) -> Message:
        own = versions.compose_all(self.campaign, [[self.part.written()]], check_length)
        own = utm.applied(own, self.part.start.utm)
        return posts.with_one_replaced(self._whole, self._place, own)

    def example_for(self, message: Message) -> Json:
        return data_truncation.to_fit(message, self.run.data) or super().example_for(message)

    def recipients(self) -> QuerySet[Subscriber]:
        reached = [Delivery.State.SENT, *Delivery.OPEN]
        return Subscriber.objects.filter(deliveries__run=self.run, deliveries__state__in=reached)


def _attachment(sent: MediaFile, upload: File | None) -> Attachment:
    kind, name = sent["kind"], sent["name"]
    sha256, path = sent["key"].partition(":")[2], sent["path"]
    if upload:
        name, sha256 = str(upload.name), media.digest(upload)
        path = f"media/{sha256}"  # so that submitting it again asks for the same correction
        if kind != Attachment.Kind.DOCUMENT:  # which can hold anything
            kind = media.guess_kind(name)
    return Attachment(kind=kind, sha256=sha256, file=path, file_name=name)
