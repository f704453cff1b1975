"""What the pages that write a message share: a campaign's, and a correction's."""

from django import forms
from django.db.models import QuerySet
from django.forms.utils import ErrorList

from broadcasts.admin.forms.parts import PartForm
from broadcasts.botapi.json_types import Json
from broadcasts.composing import examples
from broadcasts.composing.message import Message, Place
from broadcasts.models import Campaign
from subscribers.models import Subscriber


class MessageForm(forms.BaseForm):
    """A page's own fields. Each message has a form of its own, and `part` is being written."""

    campaign: Campaign
    part: PartForm

    @property
    def part_forms(self) -> list[PartForm]:
        return list(self.placed.values())

    @property
    def placed(self) -> dict[Place, PartForm]:
        raise NotImplementedError

    @property
    def place(self) -> Place:
        """The place of `part`."""
        raise NotImplementedError

    def recipients(self) -> QuerySet[Subscriber]:
        raise NotImplementedError

    def counted(self) -> QuerySet[Subscriber]:
        """The recipients, where finding them exactly costs too much for each preview."""
        return self.recipients()

    def compose(self, check_length: bool = True) -> Message:
        """The whole message, as it is typed."""
        raise NotImplementedError

    def example_for(self, message: Message) -> Json:
        """The data of its preview."""
        return examples.if_needed(message, self.campaign)

    @property
    def media(self) -> forms.Media:
        return sum((part.media for part in self.part_forms), super().media)

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(part.is_valid() for part in self.part_forms)])

    def has_changed(self) -> bool:
        return super().has_changed() or any(part.has_changed() for part in self.part_forms)

    @property
    def has_errors(self) -> bool:
        return bool(self.errors) or any(part.has_errors for part in self.part_forms)

    def non_field_errors(self) -> ErrorList:
        found = [*(part.non_field_errors() for part in self.part_forms), super().non_field_errors()]
        return ErrorList([str(error) for errors in found for error in errors])
