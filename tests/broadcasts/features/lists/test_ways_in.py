"""A list through the pages, the API and the command, and who may read its rows."""

import csv
import io
import json
import re
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from broadcasts.campaigns import campaigns
from broadcasts.maintenance import person_erasure
from broadcasts.models import Campaign, Delivery, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot
from tests.harness.api import caller, refusal
from tests.harness.approving import api
from tests.harness.by_hand import drained
from tests.harness.data import fresh, make_campaign, make_staff, outcomes, send, settled, start
from tests.harness.forms import campaign_form

pytestmark = pytest.mark.any_database

SHEET = b"chat_id,Code\n1,SECRET-1\n2,\n3,=SECRET-3<b>\n9,SECRET-9\n"
TEXT = "Use {{ data.code }}"


def file(content=SHEET):
    return {"file": SimpleUploadedFile("codes.csv", content)}


def table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_only_those_with_the_right_read_the_rows(bot, login):
    campaign = make_campaign(bot, TEXT)
    manager, viewer = login(make_staff("Manager")), login(make_staff("Viewer"))
    manager.post(address(campaign, "upload_list"), file())
    request = approvals.request(fresh(campaign), OPERATOR)
    confirmation = manager.get(address(Campaign, "send", ids=campaign.pk)).text
    assert "Use SECRET-1" in confirmation and "Matches nobody" in confirmation
    assert "Use =SECRET-3&lt;b&gt;" in manager.get(address(campaign, "list_preview", row=3)).text
    stepped = address(campaign, "list_preview", list=request.version.audience["list"], row=4)
    assert "SECRET-9" in manager.get(f"{stepped}&version={request.version_id}").text
    count = address(Campaign, "preview", campaign=campaign.pk, count="")
    assert "2 recipients" in viewer.post(count, {"text": TEXT}).text
    run = drained(start(campaign))
    assert "Use SECRET-1" in manager.post(address(run, "preview"), {"text": TEXT}).text
    pages = [address(request), address(run), address(run.deliveries.first())]

    for page in [*pages, address(campaign, "list_rows")]:
        assert "SECRET-1" in manager.get(page).text, page
        assert "SECRET" not in viewer.get(page).text, page
    report = viewer.get(address(run)).text
    assert "Lacks a value" in report and "2 rows of the list were left out." in report
    preview = address(Campaign, "preview", campaign=campaign.pk), {"text": TEXT, "list_row": 4}
    assert "Use SECRET-9" in manager.post(*preview).text
    assert "Use [Code]" in viewer.post(*preview).text

    def exported(page):
        return table(manager.post(page, {"file_format": "csv"}).getvalue().decode())

    report = exported(address(Delivery, "export", run=run.pk))
    assert [(row["list_line"], row["state"], row["reason"]) for row in report] == [
        *(("2", "sent", ""), ("4", "sent", "")),
        *(("3", "not_sent", "lacks_value"), ("5", "not_sent", "no_match")),
    ]
    assert exported(address(campaign, "export_list"))[2]["Code"] == "'=SECRET-3<b>"
    person_erasure.erase(bot.subscribers.get(chat_id=1), OPERATOR)
    assert "2 rows of the list were left out." in viewer.get(address(run)).text


def test_staff_say_which_column_names_the_people(bot, admin):
    bot.subscribers.filter(chat_id=1).update(external_id="S-1")
    bot.attributes.create(name="email", has_typed_answers=True)
    campaign, rows = make_campaign(bot, TEXT), b"Pupil,Email,Code\nS-1,a@x.org,7"
    page = admin.post(address(campaign, "upload_list"), file(rows), follow=True).text
    assert "Choose which column" in page and "typed them in answers: email" in page
    assert re.findall(r'value="(\w+)" selected', page)[-2:] == ["pupil", "external_id"]
    assert "Go on to the message" not in page and "Matches nobody" not in page

    for match in ("external_id", "email"):
        admin.post(address(campaign, "list_rows"), {"column": "pupil", "match": match})

    assert fresh(campaign).recipient_list.match == "external_id"
    assert fresh(start(campaign)).recipients == 1


def test_the_api(bot):
    campaign, call = make_campaign(bot, TEXT), caller(bot)
    one, writer = f"/campaigns/{campaign.pk}", api(bot, OPERATOR, "write")
    assert refusal(writer.post(f"/api/v1{one}/list", file() | {"match": "shoe"})) == (422, "file")
    groups = writer.post(f"/api/v1{one}/list", file()).json()["groups"]

    assert {name: n for name, n in groups.items() if n} == {
        "ready": 2,
        "no_match": 1,
        "lacks_value": 1,
    }
    assert writer.get(f"/api/v1{one}/list/rows").status_code == 403
    assert call(f"PUT {one}", call(f"GET {one}").json()["draft"]).status_code == 200
    assert refusal(call(f"PATCH {one}", {"control": 5, "goal": {"event": "buy"}})) == (
        422,
        "control",
    )
    assert call(f"POST {one}/check").json()["recipients"] == 2
    run = call(f"POST {one}/send", key="once").json()["id"]
    page = call(f"GET /runs/{run}/list/rows?group=ready&limit=1").json()
    assert (page["items"][0]["data"]["code"], page["next"]) == ("SECRET-1", 2)
    assert call(f"GET /runs/{run}/list").json()["groups"] == groups


def test_the_command_through_a_worker(bot, worker, tmp_path):
    (path := tmp_path / "codes.csv").write_bytes(SHEET)

    def command(*words):
        call_command(*words, stdout=(out := io.StringIO()), stderr=io.StringIO())
        return out.getvalue()

    broadcast = "broadcast", "--text", TEXT, "--list", str(path), "--key", "march"
    rehearsed = [row["list_group"] for row in table(command(*broadcast, "--dry-run"))]
    assert rehearsed == ["ready", "lacks_value", "ready", "no_match"]
    assert not Campaign.objects.exists()

    assert command(*broadcast) == command(*broadcast)
    run = settled(Run.objects.get())

    got = sorted(re.sub("&lt;.*|<.*", "", each["text"]) for each in bot.telegram.received())
    assert got == ["Use =SECRET-3", "Use SECRET-1"]
    assert json.loads(command("report", str(run.pk), "--json"))["list"]["no_match"] == 1
    path.write_bytes(SHEET + b"8,X")
    with pytest.raises(CommandError, match="different request"):
        command(*broadcast)


def test_a_test_sends_the_row_that_is_shown_and_the_cap_applies(bot, login):
    campaign, admin = make_campaign(bot, TEXT), login(staff := make_staff())
    bot.staff_chats.create(user=staff, chat_id=900)
    admin.post(address(campaign, "upload_list"), file())

    admin.post(address(campaign), campaign_form(TEXT, _test="", list_row=4))
    assert [(m["chat_id"], m["text"]) for m in bot.telegram.received()] == [(900, "Use SECRET-9")]

    Bot.objects.update(cap_per_day=1)
    drained(send(fresh(bot)))
    assert set(outcomes(drained(start(campaign))).values()) == {"skipped capped"}


def test_the_approver_of_a_planned_list_is_told_what_holds_for_it(bot, admin):
    campaign = campaigns.from_text(
        bot, "{% if data.code %}Use {{ data.code | upcase }}{% endif %}", OPERATOR
    )
    admin.post(address(campaign, "upload_list"), file())
    Campaign.objects.update(planned_at=datetime(2099, 3, 1, 12, tzinfo=UTC))

    page = admin.get(address(approvals.request(fresh(campaign), OPERATOR))).text

    assert "will have it by 1 Mar 2099" in page and "later sends" not in page
    assert campaign.name == "Use [code]"
