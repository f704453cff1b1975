"""The form of a correction. It holds a run's texts and buttons, and stores nothing."""

from copy import copy
from typing import Any

from django import forms
from django.db.models import QuerySet

from broadcasts.admin.forms.campaigns import StartForm
from broadcasts.admin.forms.editor import MessageField
from broadcasts.admin.forms.message_parts import ButtonForm, TranslationForm
from broadcasts.admin.forms.messages import MessageForm
from broadcasts.botapi.json_types import Json
from broadcasts.composing import buttons, cutting
from broadcasts.composing.message import Message
from broadcasts.models import Attachment, Campaign, Delivery, Run
from subscribers.models import Subscriber


class CorrectionForm(StartForm, MessageForm):
    """It opens with the texts and buttons of `start`, and keeps its files and options."""

    class Meta:
        model = Campaign
        fields = ["text"]
        field_classes = {"text": MessageField}

    def __init__(self, *args: Any, run: Run, start: Message, **kwargs: Any) -> None:
        self.run, self.start = run, start
        stand_in = copy(run.campaign)
        stand_in.text, stand_in.copy_of = start.variants[""]["text"], start.copy_of
        for name in Campaign.OPTIONS:
            setattr(stand_in, name, getattr(start, name))
        super().__init__(*args, instance=stand_in, **kwargs)

    def make_parts(self, **arguments: Any) -> dict[str, forms.BaseFormSet]:
        def formset(name: str, row: Any, initial: list[dict[str, object]]) -> forms.BaseFormSet:
            limits = {"max_num": row.MOST, "validate_max": True}
            made = forms.formset_factory(row, extra=0, can_delete=True, **limits)
            return made(prefix=name, initial=initial, **arguments)

        parts = {"translations": formset("translations", TranslationForm, self._translations())}
        if len(self.start.media) < 2:  # an album has no buttons
            parts["buttons"] = formset("buttons", ButtonForm, self._buttons())
        return parts

    def attachments(self) -> list[Attachment]:
        return [
            Attachment(
                kind=item["kind"],
                sha256=item["key"].partition(":")[2],
                file=item["path"],
                file_name=item["name"],
            )
            for item in self.start.media
        ]

    def example_for(self, message: Message) -> Json:
        return cutting.to_fit(message, self.run.data) or super().example_for(message)

    def recipients(self) -> QuerySet[Subscriber]:
        reached = [Delivery.State.SENT, *Delivery.OPEN]
        return Subscriber.objects.filter(deliveries__run=self.run, deliveries__state__in=reached)

    def save(self, commit: bool = True) -> Campaign:
        raise NotImplementedError("A correction leaves its campaign alone.")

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
