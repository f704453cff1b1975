from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.imports import ENCODINGS
from broadcasts.admin.frame.forms import Form
from broadcasts.lists import matching
from broadcasts.lists.reading import Choices
from broadcasts.models import RecipientList
from subscribers.importing import tables

_Match = RecipientList.Match


class UploadForm(Form):
    file = forms.FileField(
        label=_("Spreadsheet"),
        help_text=_(
            "CSV or XLSX, with a row for each person. One column must hold their chat id, "
            "external id, username, or an attribute such as a phone number."
        ),
    )
    sheet = forms.CharField(
        label=_("Sheet"), required=False, help_text=_("Its name, if the file has several.")
    )
    encoding = forms.ChoiceField(
        label=_("Encoding"),
        required=False,
        choices=lambda: [
            ("", _("Decide from the file")),
            *((code, f"{name} ({code})") for code, name in ENCODINGS),
        ],
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].widget.attrs |= {
            "data-most-bytes": tables.MOST_MEGABYTES * 2**20,
            "data-too-large": tables.too_large(),
        }

    def choices(self) -> Choices:
        return Choices(sheet=self.cleaned_data["sheet"], encoding=self.cleaned_data["encoding"])


class MatchForm(Form):
    def __init__(self, *args: Any, listed: RecipientList, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = (_Match.CHAT_ID, _Match.EXTERNAL_ID, _Match.USERNAME)
        attributes = listed.campaign.bot.attributes.all()
        typed = [each.name for each in attributes if each.has_typed_answers]
        matches = [(each.value, each.label) for each in own]
        matches += [(each.name, each.name) for each in attributes if not each.has_typed_answers]
        words = _("Not on offer, because people have typed them in answers: %s.")
        column, match = listed.key_column, listed.match_choice
        if not column and (column := matching.column_of_external_ids(listed)):
            match = _Match.EXTERNAL_ID
        self.fields["column"] = forms.ChoiceField(
            label=_("The column"),
            choices=[("", "—"), *listed.headings.items()],
            initial=column,
        )
        self.fields["match"] = forms.ChoiceField(
            label=_("Is matched with"),
            choices=[("", "—"), *matches],
            initial=match,
            help_text=words % ", ".join(typed) if typed else "",
        )

    def choices(self) -> Choices:
        return Choices(self.cleaned_data["column"], self.cleaned_data["match"])
