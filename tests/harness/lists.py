"""Imports and exports lists by the commands, as an operator does."""

import csv
import io
import tempfile
from typing import NamedTuple

import xlsxwriter
from django.core.management import call_command, load_command_class


class Output(NamedTuple):
    said: str
    warned: str


def _call(name, *arguments, **options):
    command = load_command_class("broadcasts", name)
    command.needs_current_database = False  # reading the migrations costs more than a short list
    call_command(command, *arguments, **options)


def load(bot, content, *options):
    said, warned = io.StringIO(), io.StringIO()
    with tempfile.NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        streams = {"stdout": said, "stderr": warned}
        _call("import_subscribers", file.name, *options, bot=bot.username, **streams)
    return Output(said.getvalue(), warned.getvalue())


def exported(bot):
    output = io.StringIO()
    _call("export_subscribers", bot=bot.username, stdout=output)
    return {row["chat_id"]: row for row in csv.DictReader(io.StringIO(output.getvalue()))}


def column(bot, name):
    return [row.get(name) for row in exported(bot).values()]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, [int(cell) if cell.isdigit() else cell for cell in row])
    return content.getvalue()
