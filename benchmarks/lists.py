"""A spreadsheet of 100,000 rows: the time to check it, and the rate at which it is sent."""

import io
import os
import time
from functools import partial

import xlsxwriter
from django.db import connection

from benchmarks.measuring import bench_bot, figure, rate_during, seconds_for
from broadcasts.campaigns import runs
from broadcasts.models import Campaign, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import attributes
from tests.harness.data import make_campaign, start
from tests.harness.processes import wait_for
from tests.harness.staff import Staff

ROWS = int(os.environ.get("ROWS", 100_000))
RATE = 1000
TEXT = "Hello {{ data.name }}, invoice {{ data.invoice }} is for {{ data.amount }}."


def workbook():
    """Its numbers are written as at home, and the subscribers' with their country code."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        code, money = (book.add_format({"num_format": f}) for f in ("000000", '#,##0.00 "€"'))
        sheet.write_row(0, 0, ["Phone", "Name", "Invoice", "Amount"])
        for n in range(1, ROWS + 1):
            sheet.write_row(n, 0, [f"0170 {1_000_000 + n}", f"Reader {n}"])
            sheet.write_number(n, 2, n, code)
            sheet.write_number(n, 3, n % 5000 / 4, money)
    return file.getvalue()


def spreadsheet(install, repeats):
    bot = bench_bot(ROWS, rate=RATE, limit=RATE)
    attributes.register(bot, ["phone"])
    as_object = "jsonb_build_object" if connection.vendor == "postgresql" else "json_object"
    with connection.cursor() as cursor:
        phone = f"{as_object}('phone', '+49170' || (1000000 + chat_id))"
        cursor.execute(f"UPDATE subscribers_subscriber SET attributes = {phone}")
    lines = (f"{n},Reader {n},{n:06},{n % 5000 / 4}\n" for n in range(1, ROWS + 1))
    files = {
        "XLSX, by phone": workbook(),
        "CSV, by chat id": ("chat_id,Name,Invoice,Amount\n" + "".join(lines)).encode(),
    }
    install.up()
    staff = Staff(install)
    staff.get(address(Campaign, "add", bot=bot.pk))
    token = staff.cookies["csrftoken"]

    def check(campaign, content):
        page = staff.post(
            address(campaign, "upload_list"),
            data={"csrfmiddlewaretoken": token},
            files={"file": ("list", content)},
            follow_redirects=True,
        )
        assert f"Rows 1 to 50 of {ROWS:,}" in page.text and "Matches nobody" not in page.text

    for kind, content in files.items():
        campaigns = [make_campaign(bot, TEXT, paid=True) for _ in range(repeats)]
        times = [seconds_for(partial(check, campaign, content)) for campaign in campaigns]
        yield figure(f"{ROWS:,} rows of {kind}, uploaded and checked", times, "s", most=20)
    confirmation = partial(staff.get, address(Campaign, "send", ids=campaigns[0].pk))
    yield figure("its confirmation", [seconds_for(confirmation)], "s", most=20)
    yield figure("its start", [seconds_for(partial(start, campaigns[0]))], "s")
    wait_for(bot.telegram.count, 60)
    time.sleep(ROWS / RATE / 10)
    rate = rate_during(bot.telegram, ROWS / RATE / 3)
    runs.cancel(Run.objects.get(), OPERATOR)
    least = 800 if install.backend == "sqlite" else 950  # as for any broadcast
    yield figure(f"sent at {RATE:,}/s", [rate], "/s", least=least)
