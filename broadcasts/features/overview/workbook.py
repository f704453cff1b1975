"""The overview as a workbook: a summary with a chart, and a sheet for each table."""

import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal

from django.utils.translation import gettext as _
from django.utils.translation import pgettext
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from broadcasts.features.overview import growth_chart
from broadcasts.features.overview.figures import Overview
from broadcasts.features.overview.results import MEASURES, Share, Totals
from subscribers.counted_people import FIGURES
from subscribers.models import Leaving

# A float is a rate, and a decimal is a value.
Cell = str | int | float | Decimal | date | None
Row = Sequence[Cell]

_FORMATS = {int: "#,##0", float: "0.0%", Decimal: "#,##0.00", date: "yyyy-mm-dd"}
_PARTS = ("new", "returned", *Leaving.values)


def of(overview: Overview) -> bytes:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        summary = _add_sheet(book, _("Summary"), _summary(overview), widths=(46, 30))
        _add_sheet(book, _("Sources"), _sources(overview), is_sortable=True)
        _add_sheet(book, _("Runs and automations"), _lines(overview), is_sortable=True)
        _add_growth(book, overview, summary)
        if overview.channels:
            _add_sheet(book, _("Channels and groups"), _channels(overview), is_sortable=True)
    return file.getvalue()


def _summary(overview: Overview) -> Iterator[Row]:
    both = (overview, overview.previous)
    yield [", ".join(map(str, overview.bots)), *(str(each.period) for each in both)]
    yield [_("Audience")]
    for name in ("at_start", "joined", "new", "returned", "left", *Leaving.values, "at_end"):
        label = f"{'    ' * (name in _PARTS)}{FIGURES[name]}"
        yield [label, *(each.audience.count(name) for each in both)]
    if overview.channels:
        yield [_("Members of channels and groups"), *(each.members_at_end for each in both)]
    yield []
    yield [_("Runs and automations")]
    yield [_("Messages sent"), *(each.totals.reached for each in both)]
    if any(each.totals.members for each in both):
        yield [_("Members reached"), *(each.totals.members for each in both)]
    for name, measure in MEASURES.items():
        cells = [_share(each.totals.shares[name]) for each in both]
        yield [str(measure), *(count for count, _rate in cells)]
        yield ["    " + _("Rate"), *(rate for _count, rate in cells)]
    values = [_values(each.totals) for each in both]
    for label in values[0] | values[1]:
        yield [label, *(each.get(label, Decimal(0)) for each in values)]
    yield []
    yield [_("Time zone"), overview.zones]


def _values(totals: Totals) -> dict[str, Decimal]:
    return {
        f"{_('Value')} {value.currency or value.bot or ''}".strip(): value.amount
        for value in totals.values
    }


def _sources(overview: Overview) -> Iterator[Row]:
    names = ("stayed", "clicked", "reached_goal")
    yield [
        *(_("Source"), _("Bot"), str(FIGURES["new"]), str(FIGURES["returned"])),
        *_with_rates(FIGURES[name] for name in names),
    ]
    for source in overview.sources:
        yield [
            *(source.name, str(source.bot), source.new, source.returned),
            *_share(Share(source.stayed, source.old_enough)),
            *_share(Share(source.clicked, source.new)),
            *_share(Share(source.reached_goal, source.new)),
        ]


def _channels(overview: Overview) -> Iterator[Row]:
    yield [_("Name"), _("Chat type"), str(FIGURES["at_start"]), str(FIGURES["at_end"])]
    for each in overview.channels:
        yield [str(each.chat), str(each.chat.get_chat_type_display()), each.at_start, each.at_end]


def _lines(overview: Overview) -> Iterator[Row]:
    has_members = bool(overview.totals.members)
    yield [
        *(_("Name"), _("Bot"), _("Kind"), _("Day"), _("Messages sent")),
        *[_("Members reached")] * has_members,
        *(*_with_rates(MEASURES.values()), pgettext("money", "Value"), _("Currency")),
    ]
    for line in overview.lines:
        yield [
            *(line.name, str(line.bot), line.kind_label, line.started_at.date(), line.reached),
            *[line.members] * has_members,
            *(cell for share in line.shares.values() for cell in _share(share)),
            *((line.value, line.bot.currency) if line.shares["goals"].among else ()),
        ]


def _with_rates(labels: Iterable[object]) -> list[str]:
    return [heading for label in labels for heading in (str(label), f"{label}, %")]


def _share(share: Share) -> tuple[int | None, float | None]:
    return share.count if share.count or share.among else None, share.rate


def _add_growth(book: Workbook, overview: Overview, summary: Worksheet) -> None:
    growth = growth_chart.of(overview)
    header = [growth.heading, *(series.name for series in growth.series)]
    rows: list[Row] = [header, *([label, *values] for label, values in growth.rows)]
    sheet = _add_sheet(book, _("Audience"), rows)
    if last := len(growth.labels):
        chart = book.add_chart({"type": "line"})
        chart.add_series(
            {"categories": [sheet.name, 1, 0, last, 0], "values": [sheet.name, 1, 1, last, 1]}
        )
        chart.set_title({"name": growth.title})
        chart.set_legend({"none": True})
        summary.insert_chart(2, 4, chart)


def _add_sheet(
    book: Workbook,
    name: str,
    rows: Iterable[Row],
    widths: tuple[int, int] = (36, 18),
    is_sortable: bool = False,
) -> Worksheet:
    """The first row is the header, and a row of one cell is a heading."""
    sheet, table = book.add_worksheet(name[:31]), list(rows)
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
    bold = book.add_format({"bold": True})
    header = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "bg_color": "#EEF2F7"})
    for number, row in enumerate(table):
        style = header if number == 0 else bold if len(row) == 1 else None
        for column, cell in enumerate(row):
            if isinstance(cell, str):  # and never a formula or a link, whatever it begins with
                sheet.write_string(number, column, cell, style)
            elif cell is not None:
                sheet.write(number, column, cell, formats[type(cell)])
    last_column = len(table[0]) - 1
    sheet.set_column(0, 0, widths[0])
    sheet.set_column(1, last_column, widths[1])
    sheet.freeze_panes(1, 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    if is_sortable:
        sheet.autofilter(0, 0, len(table) - 1, last_column)
    return sheet
