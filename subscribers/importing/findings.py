"""What an import has understood of its file, as it is stored for the page and the command."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TypedDict

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.translation import gettext as _

from subscribers.importing import batch_store, columns
from subscribers.importing.readers.base import Finding, Word
from subscribers.importing.record_changes import OVERRULED
from subscribers.importing.records import Reader
from subscribers.importing.tables import Table
from subscribers.labels import Label
from subscribers.models import Import, Status
from subscribers.spreadsheets import Row

_EXAMPLES = 3


class SheetFinding(TypedDict):
    name: str
    rows: int
    is_read: bool


def of_table(table: Table) -> dict[str, object]:
    """The fields of an import that are known as soon as its file is open."""
    found = _of_file(table)
    return {"header": table.header, "examples": table.sample[:_EXAMPLES], "findings": found}


def of_survey(table: Table, reader: Reader, rows: int) -> dict[str, object]:
    columns = [asdict(finding) for finding in reader.findings()]
    return _of_file(table) | {"rows": rows, "headings": len(table.passed_over), "columns": columns}


def _of_file(table: Table) -> dict[str, object]:
    sheets = [
        SheetFinding(name=sheet.name, rows=sheet.rows, is_read=sheet.name in table.sheets_read)
        for sheet in table.sheets
    ]
    return {"encoding": table.encoding, "sheets": sheets}


def rejected_rows(job: Import) -> Iterator[Row]:
    yield ["line", "reason", *job.header]
    for row in job.rejected_rows.iterator():
        yield [row.line, row.reason, *row.cells]


class Report:
    def __init__(self, job: Import) -> None:
        self._job = job
        self.encoding: str = job.findings.get("encoding", "")
        self.sheets: list[SheetFinding] = job.findings.get("sheets", [])
        self.columns = [
            Finding(**found | {"words": [Word(**word) for word in found["words"]]})
            for found in job.findings.get("columns", [])
        ]

    def about_the_file(self) -> list[str]:
        found = []
        if read := [sheet["name"] for sheet in self.sheets if sheet["is_read"]]:
            found.append(_("Sheets read: %s.") % ", ".join(read))
        if self._job.choices.get("sheets"):
            found += self._sheets_left_out()
        if self.encoding and self._job.choices.get("encoding"):
            found.append(_("Encoding: %s.") % self.encoding)
        elif "rows" in self._job.findings and not self.encoding and not self.sheets:
            found.append(_("Encoding: %s.") % "Unicode")
        if "rows" in self._job.findings:
            figures = {name: intcomma(self._job.findings[name]) for name in ("rows", "headings")}
            found.append(_("Rows: %(rows)s. Lines of titles and headings: %(headings)s.") % figures)
        return found

    def _doubts_about_the_file(self) -> list[str]:
        found = []
        if self.encoding and not self._job.choices.get("encoding"):
            words = _(
                "The file is not Unicode, so its encoding is a guess: %s. If names look wrong, "
                "name another encoding."
            )
            found.append(words % self.encoding)
        return found if self._job.choices.get("sheets") else found + self._sheets_left_out()

    def _sheets_left_out(self) -> list[str]:
        words = _("The sheet “%(name)s” is left out. Rows on it: %(rows)d.")
        return [words % sheet for sheet in self.sheets if not sheet["is_read"]]

    def doubts(self) -> list[str]:
        found = self._doubts_about_the_file()
        for number, column in enumerate(self.columns):
            name = columns.name_of(number, column.heading)
            found += [f"“{name}”: {doubt}" for doubt in column.doubts]
        if overruled := self._job.people.get(OVERRULED):
            words = _(
                "Given as gone, but kept active, because they have started the bot themselves and "
                "the file has no later date: %s."
            )
            found.append(words % intcomma(overruled))
        return found

    def rows(self) -> list[tuple[Label, int]]:
        """These counts add up to the file's rows."""
        return [
            (label, self._job.counts.get(name, 0)) for name, label in batch_store.COUNTS.items()
        ]

    def people(self) -> list[tuple[Label, int]]:
        """The status that the file's people have afterwards."""
        if not self._job.people:
            return []
        found = [(status, self._job.people.get(status.value, 0)) for status in Status]
        always = (Status.ACTIVE, Status.UNSUBSCRIBED, Status.BLOCKED)
        return [(status.label, count) for status, count in found if count or status in always]
