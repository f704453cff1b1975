import csv
import io
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.html import escape

from broadcasts.campaigns import direct, direct_batches
from broadcasts.maintenance import person_erasure
from broadcasts.models import AuditEntry, ConnectLink, Delivery, DirectMessage
from broadcasts.reporting.recipient_export import recipient_rows
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers.models import Erasure, Subscriber
from tests.harness.by_hand import hear
from tests.harness.data import make_campaign, start
from tests.harness.direct import published
from tests.harness.lists import workbook

pytestmark = pytest.mark.any_database

CLASS = [
    ["Class 5b"],
    ["Name", "Student no", "Phone number", "Form"],
    ["Ann", "S-1", "+49 30 1234567", "5b"],
    ["Bo", "S-2", "", "5b"],
    ["Ann again", "S-1"],
    ["=Cy", "", "", "5b"],
]


def make(admin, content=None, **fields):
    form = {"result": "csv", "days": 30, "keeps_columns": "on", "form_key": "one", **fields}
    if content:
        form["file"] = SimpleUploadedFile("class", content)
    return admin.post(address(Subscriber, "connect"), form)


@pytest.mark.parametrize("is_workbook", [True, False])
def test_a_sheet_comes_back_with_a_link_or_a_reason_in_each_row(bot, admin, is_workbook):
    bot.subscribers.filter(chat_id=1).update(external_id="S-2")
    content = "\n".join(map(";".join, CLASS)).encode()
    if is_workbook:
        content = workbook(Pupils=CLASS[:-1] + [["-Cy", "", "", "5b"]])

    response = make(admin, content, tag="parents")

    returned = response.getvalue()
    rows = list(csv.DictReader(io.StringIO(returned.decode("utf-8-sig"))))
    assert [(bool(row["connect_link"]), row["no_link_because"]) for row in rows] == [
        (True, ""),
        (False, "They are connected already."),
        (False, "An earlier row has this external id."),
        (False, "The external id is missing."),
    ]
    assert rows[3]["Name"].startswith("'")
    # Printing them from the same form leaves the links of the file as they are.
    assert rows[0]["connect_link"] in make(admin, returned, tag="parents", result="print").text
    hear(bot, 50, "/start " + rows[0]["connect_link"].partition("=")[2])
    person = bot.subscribers.get(external_id="S-1")
    assert person.attributes == {"name": "Ann", "phone_number": "+49 30 1234567", "form": "5b"}
    assert [tag.name for tag in person.tags.all()] == ["parents"]


def test_an_old_sheet_stores_nothing_of_someone_who_was_erased(bot, admin):
    content = b"Customer id,City\nC1,Ulm\nC2,Bonn\nC3,Kiel\n"
    bot.subscribers.filter(chat_id=1).update(external_id="C1")
    person_erasure.erase(bot.subscribers.get(chat_id=1), OPERATOR)
    person_erasure.forget_id(bot, "C2")

    assert make(admin, content).getvalue().decode().count("was erased") == 2
    assert ConnectLink.objects.get().external_id == "C3"
    assert "start=" in make(admin, external_id="C1").text


def test_one_person_gets_a_code_that_a_repeat_does_not_revive(bot, admin):
    (code,) = re.findall(r"start=([\w-]+)", make(admin, external_id="<b>").text)
    hear(bot, 2, f"/start {code}")

    assert "<b>" not in make(admin, external_id="<b>").text.partition("tc-qr-cards")[2]
    hear(bot, 3, f"/start {code}")
    assert bot.subscribers.get(external_id="<b>").chat_id == 2


def test_it_asks_which_column_holds_the_ids(bot, admin):
    content = b"Order id,Customer id\nA1,C1\n"
    assert "“Order id”, “Customer id”" in make(admin, content).text
    assert "Either enter" in make(admin).text
    assert not ConnectLink.objects.exists()

    make(admin, content, heading="customer ID")
    assert ConnectLink.objects.get().external_id == "C1"


def test_staff_give_an_id_on_a_persons_page_but_take_nobodys(bot, admin):
    first, second, _third = bot.subscribers.order_by("pk")

    admin.post(address(first), {"external_id": " c-1 "})
    refused = admin.post(address(second), {"external_id": "c-1"})

    assert "Another chat has that external id." in refused.text
    assert bot.subscribers.get(external_id="c-1") == first
    assert list(admin.get(address(Subscriber, q="c-1")).context["cl"].result_list) == [first]


def test_a_message_that_found_no_chat_is_listed_under_its_id(bot, admin):
    campaign = published(bot, "Hello")
    direct.send(campaign, direct_batches.Order("key", None, external_id="customer-9"), OPERATOR)

    (found,) = admin.get(address(Delivery, q="customer-9")).context["cl"].result_list
    header, row = recipient_rows(Delivery.objects.all())

    assert str(found) == row[header.index("external_id")] == "customer-9"
    assert "No chat has that external id" in admin.get(address(found)).text


def connect(admin, bot, chat_id, external_id):
    page = make(admin, external_id=external_id, form_key=external_id).text
    hear(bot, chat_id, "/start " + re.findall(r"start=([\w-]+)", page)[0])


def test_staff_see_who_lost_an_id_to_a_second_link(bot, admin):
    for external_id in ("child-1", "child-2"):
        connect(admin, bot, 50, external_id)
    parent = bot.subscribers.get(external_id="child-2")
    run = start(make_campaign(bot))

    assert "Lost their earlier external id: child-1" in admin.get(address(parent)).text
    for page in (address(Subscriber, q="child-1"), address(Delivery, run=run.pk, q="child-1")):
        note = admin.get(page).text.partition("lost it by opening another connect link")[2]
        assert address(parent) in note.partition("</p>")[0]

    admin.post(address(Subscriber, "erase_id", q="child-1"))
    assert "child-1" not in admin.get(address(parent)).text


def test_staff_erase_an_id_that_never_connected(bot, admin):
    make(admin, external_id="S&1")
    direct.send(published(bot, "Hi"), direct_batches.Order("k", None, external_id="S&1"), OPERATOR)
    bot.subscribers.filter(chat_id=1).update(external_id="S-2")
    erasure = address(Subscriber, "erase_id", bot=bot.pk, q="S&1")

    assert escape(erasure) in admin.get(address(Subscriber, q="S&1")).text
    assert "Erase S&amp;1?" in admin.get(erasure).text
    for other in ("S-2", "mistyped"):
        assert "Erase this id" not in admin.get(address(Subscriber, q=other)).text
        admin.post(address(Subscriber, "erase_id", q=other))
    assert not Erasure.objects.exists()

    admin.post(erasure)
    assert not ConnectLink.objects.exists()
    assert DirectMessage.objects.get().external_id is None
    assert "S&1" not in AuditEntry.objects.get(action=AuditEntry.Action.ERASE).subject
