import hashlib
import json
from dataclasses import asdict
from typing import Any, NamedTuple

from django import forms
from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.checkboxes import Checkboxes
from broadcasts.admin.frame.forms import EditForm, Form, as_validation_error
from subscribers import tags
from subscribers.importing import columns, findings, tables
from subscribers.importing.choices import Choices, DateOrder, DecimalMark, Meaning
from subscribers.importing.columns import Role
from subscribers.importing.readers.base import Word
from subscribers.models import Import

ENCODINGS = [
    ("utf-8", "Unicode"),
    ("cp1252", _("Western European")),
    ("cp1250", _("Central European")),
    ("cp1251", _("Cyrillic")),
    ("koi8-r", _("Cyrillic")),
    ("cp866", _("Cyrillic")),
    ("mac-cyrillic", _("Cyrillic")),
    ("mac-roman", _("Western European")),
    ("cp1253", _("Greek")),
    ("cp1254", _("Turkish")),
    ("cp1255", _("Hebrew")),
    ("cp1256", _("Arabic")),
    ("cp1257", _("Baltic")),
    ("cp1258", _("Vietnamese")),
    ("cp874", _("Thai")),
    ("gb18030", _("Simplified Chinese")),
    ("big5", _("Traditional Chinese")),
    ("cp932", _("Japanese")),
    ("cp949", _("Korean")),
]
_FROM_THE_FILE = [("", _("Decide from the file"))]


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
        own_ids = columns.known_external_ids(table.header, table.sample, job.bot_id)
        job.roles = columns.guess(table.header, table.sample, own_ids)
        for name, value in findings.of_table(table).items():
            setattr(job, name, value)
        return file

    def clean_tag(self) -> str:
        with as_validation_error():
            return ",".join(tags.split(self.cleaned_data["tag"]))


class ColumnFields(NamedTuple):
    role: forms.BoundField
    examples: list[str]
    doubts: list[str]
    meanings: list[forms.BoundField]


class MappingForm(Form):
    """Each column's role and, once a dry run has listed them, what its words for consent mean."""

    date_order = forms.ChoiceField(
        label=_("Order of dates"), choices=_FROM_THE_FILE + DateOrder.choices, required=False
    )
    decimal_mark = forms.ChoiceField(
        label=_("Decimal mark"), choices=_FROM_THE_FILE + DecimalMark.choices, required=False
    )
    # Another encoding or sheet moves the columns, and an older tab would then mix them up.
    header = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, job: Import, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._job, self._report = job, findings.Report(job)
        self._earlier = Choices(**job.choices)
        self.initial.update(asdict(self._earlier), header=_digest(job.header))
        self._add_file_fields()
        self._words: dict[str, tuple[int, Word]] = {}
        for n, (heading, role) in enumerate(zip(job.header, job.roles, strict=True)):
            self.fields[f"column-{n}"] = forms.ChoiceField(
                label=columns.name_of(n, heading), choices=Role.choices, initial=role
            )
        for n, column in enumerate(self._report.columns):
            for word in column.words:
                name = f"meaning-{n}-{_digest(word.key)}"
                self._words[name] = (n, word)
                self.fields[name] = forms.ChoiceField(
                    label=f"{word.label} ({intcomma(word.rows)})",
                    choices=Meaning.choices,
                    initial=word.meaning,
                    required=False,
                )

    def _add_file_fields(self) -> None:
        if encoding := self._report.encoding:
            guessed = (
                _FROM_THE_FILE if self._earlier.encoding else [("", _("Guessed: %s") % encoding)]
            )
            self.fields["encoding"] = forms.ChoiceField(
                label=_("Encoding"),
                choices=guessed + [(code, f"{name} ({code})") for code, name in ENCODINGS],
                required=False,
                help_text=_(
                    "The file is not Unicode. If the values below look wrong, choose another."
                ),
            )
        if len(sheets := self._report.sheets) > 1:
            self.initial["sheets"] = self._sheets_read()
            self.fields["sheets"] = forms.MultipleChoiceField(
                label=_("Sheets to read"),
                choices=[
                    (sheet["name"], f"{sheet['name']} ({intcomma(sheet['rows'])})")
                    for sheet in sheets
                ],
                widget=Checkboxes,
                required=False,
            )

    def clean_header(self) -> None:
        if self.cleaned_data["header"] not in ("", _digest(self._job.header)):
            raise forms.ValidationError(_("The file's columns have changed. Open this page again."))

    def file_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("encoding", "sheets") if name in self.fields]

    def has_doubts(self) -> bool:
        is_chosen = self._earlier.date_order or self._earlier.decimal_mark
        return bool(is_chosen) or any(column.doubts for column in self._report.columns)

    def columns(self) -> list[ColumnFields]:
        doubts = {n: column.doubts for n, column in enumerate(self._report.columns)}
        return [
            ColumnFields(
                self[f"column-{n}"],
                [row[n] for row in self._job.examples if n < len(row) and row[n]],
                doubts.get(n, []),
                [self[name] for name, (column, _word) in self._words.items() if column == n],
            )
            for n in range(len(self._job.header))
        ]

    def roles(self) -> list[Role]:
        return [Role(self.cleaned_data[f"column-{n}"]) for n in range(len(self._job.header))]

    def choices(self) -> Choices:
        data, roles = self.cleaned_data, self.roles()
        meanings: dict[str, dict[str, str]] = {}
        for name, (n, word) in self._words.items():
            meaning = data[name] or word.meaning
            # Under another role the same word means something else.
            if meaning != word.usual_meaning and roles[n] == self._report.columns[n].role:
                meanings.setdefault(str(n), {})[word.key] = meaning
        has_other_sheets = data.get("sheets") and data["sheets"] != self._sheets_read()
        return Choices(
            encoding=data.get("encoding", ""),
            sheets=data["sheets"] if has_other_sheets else self._earlier.sheets,
            date_order=data["date_order"],
            decimal_mark=data["decimal_mark"],
            meanings=meanings,
            language=translation.get_language() or "",
        )

    def _sheets_read(self) -> list[str]:
        return [sheet["name"] for sheet in self._report.sheets if sheet["is_read"]]


def plan_of(job: Import) -> str:
    """Tells one dry run from another, so that only the one on the page can be started."""
    return _digest([job.roles, job.choices])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
