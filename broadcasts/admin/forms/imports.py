from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.base import EditForm, Form, as_validation_error
from subscribers import tags
from subscribers.importing import columns, tables
from subscribers.importing.columns import Role
from subscribers.models import Import

_EXAMPLES = 3


class UploadForm(EditForm):
    class Meta:
        model = Import
        fields = ["file", "tag"]
        help_texts = {
            "file": _("CSV, TSV, XLSX or a bare list of chat ids, of up to 200 MB."),
            "tag": _("Optional. It lets you write to just these people later."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].widget.attrs |= {
            "data-most-bytes": tables.MOST_MEGABYTES * 2**20,
            "data-too-large": tables.too_large(),
        }

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        with as_validation_error():
            table = tables.read(file.file)
        job = self.instance
        job.file_name, job.started_by = file.name, self.actor.user
        job.roles = columns.guess(table.header, table.sample)
        job.header, job.examples = table.header, table.sample[:_EXAMPLES]
        return file

    def clean_tag(self) -> str:
        with as_validation_error():
            return ",".join(tags.split(self.cleaned_data["tag"]))


class MappingForm(Form):
    """A field per column, whose help text shows some of the column's cells."""

    def __init__(self, *args: Any, job: Import, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._job = job
        for n, (heading, role) in enumerate(zip(job.header, job.roles, strict=True)):
            self.fields[f"column-{n}"] = forms.ChoiceField(
                label=heading or _("Column %d") % (n + 1), choices=Role.choices, initial=role
            )

    def columns(self) -> list[tuple[forms.BoundField, list[str]]]:
        return [
            (field, [row[n] for row in self._job.examples if n < len(row) and row[n]])
            for n, field in enumerate(self)
        ]

    def roles(self) -> list[Role]:
        return [Role(self.cleaned_data[name]) for name in self.fields]
