"""After an erasure, no table and no file holds the person, and everyone else is still there."""

import re
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from broadcasts.bot import updates
from broadcasts.features.webhooks import caller
from broadcasts.maintenance import person_erasure
from broadcasts.models import Campaign, Update, WebhookCall
from broadcasts.reporting import direct_outcomes
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import bulk, clock, selection
from subscribers.importing import background
from subscribers.importing.choices import Choices
from subscribers.models import BulkChange, Import, RejectedRow, Subscriber
from tests.harness.api import json_caller
from tests.harness.by_hand import Hand, drained, hear
from tests.harness.data import send, set_text, start
from tests.harness.direct import message, published, send_all
from tests.harness.lists import load
from tests.harness.webhooks import subscribed_to

CHAT_ID = 5500000003
TRACE = re.compile(r"5\W?500\W?000\W?003(?!\d)|(?<![a-z])annq(?![a-z])|zyxwen|quillford", re.I)
LIST = """chat_id,username,name,city,status
5500000003,annq,Zyxwen,Quillford,
5 500 000 003,,Zyxwen,,unheard of
,ANNQ,Zyxwen,,
@annq,,,,
5500000004,joannq,Joanna,,unheard of
55000000031,hannqah,Hannah,,unheard of
5500000005,bo,Bo,invited by @annq,unheard of
"""


def places_with_a_trace():
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            if TRACE.search(str(cursor.fetchall())):
                found.add(table)
    for file in Path(settings.MEDIA_ROOT).rglob("*"):
        if file.is_file() and TRACE.search(file.read_text(errors="ignore")):
            found.add(file.parent.name)
    return found


def test_erasure_is_complete_and_exact(bot, server, admin):
    subscribed_to(bot, server.url)
    offer, receipt = published(bot), published(bot, service=True)
    message(offer, CHAT_ID, "for-annq", order="Zyxwen")  # before they are on the list
    load(bot, LIST)
    admin.post(address(Import, "add"), {"file": SimpleUploadedFile("list.csv", LIST.encode())})
    checked = Import.objects.latest("pk")
    background.check(checked, checked.roles, Choices())
    background.work_on(checked.pk, lambda: False)
    admin.post(address(Import, "add"), {"file": SimpleUploadedFile("list.csv", LIST.encode())})
    background.check(Import.objects.latest("pk"), checked.roles, Choices())

    hear(bot, CHAT_ID, "/start", username="annq", first_name="Zyxwen")
    person = bot.subscribers.get(chat_id=CHAT_ID)
    json_caller(bot)(f"PUT ~/subscribers/{CHAT_ID}", {"last_name": "Quillford"})
    drained(send(bot, "Hello {{ first_name }}"))
    admin.post(address(Subscriber, "tag", q="@annq"), {"name": "vip", "form_key": "a"})
    bulk.work_on(BulkChange.objects.get().pk, lambda: False)
    admin.post(address(Subscriber, "write", q="zyxwen"))
    to_them = Campaign.objects.latest("pk")
    set_text(to_them, "Hello")
    start(to_them)
    message(receipt, CHAT_ID, f"receipt-{CHAT_ID}", order="Quillford")
    send_all(Hand(bot))
    message(receipt, CHAT_ID, order="Quillford")
    event = {"chat_id": CHAT_ID, "name": "purchase", "data": {"street": "Quillford"}}
    assert json_caller(bot)("POST ~/events", event, key="annq-1").status_code == 201
    hear(bot, CHAT_ID, "/settings", is_handled=False, first_name="Zyxwen")
    vote = {"poll_id": "unknown", "user": {"id": CHAT_ID, "first_name": "Zyxwen"}, "option_ids": []}
    updates.store(bot, {"update_id": 10**6, "poll_answer": vote})
    updates.handle(Update.objects.latest("pk").pk)
    direct_outcomes.report_due(clock.now())
    caller.work(stay_seconds=0)
    held_in = {"imports", "subscribers_rejectedrow", "broadcasts_update", "broadcasts_webhookcall"}
    assert held_in < places_with_a_trace()

    person_erasure.erase(person, OPERATOR)
    message(receipt, CHAT_ID, "again-annq", order="Zyxwen")
    load(bot, "chat_id,name,status\n5500000003,Zyxwen,unheard of\n5500000009,,")

    # Programs are told which chat it was, and nothing more of it.
    assert places_with_a_trace() == {"subscribers_erasurenotice", "broadcasts_webhookcall"}
    WebhookCall.objects.get(event="subscriber.erased").delete()
    assert places_with_a_trace() == {"subscribers_erasurenotice"}
    kept = RejectedRow.objects.filter(job=checked)
    assert [row.cells[2:4] for row in kept] == [
        ["Joanna", ""],
        ["Hannah", ""],
        ["Bo", "invited by …"],
    ]
    assert not selection.selected(Campaign.objects.get(pk=to_them.pk).selection).exists()
