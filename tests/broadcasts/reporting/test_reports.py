import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from python_calamine import CalamineWorkbook

from broadcasts.campaigns import amendments, runs
from broadcasts.models import Campaign, Click, Delivery, Run
from broadcasts.reporting.summary import Summary
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.by_hand import drained
from tests.harness.data import fresh, make_bot, make_staff, send, start
from tests.harness.forms import words_on

LINKS = '<a href="https://example.org/few">Few</a> <a href="https://example.org/many">Many</a>'


@pytest.fixture
def read(admin):
    return lambda page: words_on(admin.get(page))


def exported(client, run, file_format):
    response = client.post(address(Delivery, "export", run=run.pk), {"file_format": file_format})
    content = b"".join(response.streaming_content)
    if file_format == "csv":
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0)
    header, *rows = sheet.to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_export_has_words_dates_and_clicks_and_links_go_by_clicks(bot, admin, read):
    bot.telegram.configure(chats={2: {"state": "blocked"}})
    bot.subscribers.filter(chat_id=1).update(first_name="=1+1")
    run = drained(send(bot, LINKS, track_clicks=True))
    run.deliveries.update(at=datetime(2031, 3, 1, 23, 30, tzinfo=UTC))
    for link, count in zip(run.links.order_by("address"), (1, 3), strict=True):
        Click.objects.create(link=link, subscriber=bot.subscribers.get(chat_id=1), count=count)
    admin.cookies["browser_zone"] = "Asia/Tokyo"

    clicker, blocker, _other = exported(admin, run, "xlsx")

    assert (clicker["chat_id"], clicker["first_name"], clicker["clicks"]) == ("1", "'=1+1", 4)
    assert clicker["time"].isoformat() == "2031-03-02T08:30:00"
    assert clicker["clicked_links"] == "https://example.org/few https://example.org/many"
    assert [blocker[name] for name in ("reason", "result", "explanation", "clicks")] == [
        "blocked",
        "Failed",
        "They blocked the bot",
        0,
    ]
    assert exported(admin, run, "csv")[0]["time"] == "2031-03-02T08:30:00+09:00"
    page = read(address(run))
    assert "Export" in page and "example.org/many 3 1 https://example.org/few 1 1" in page


def test_a_recall_shows_wherever_the_message_is_called_sent(bot, admin, read):
    run = drained(send(bot))
    too_old = clock.now() - timedelta(hours=49)
    run.deliveries.filter(chat_id=3).update(at=too_old)
    drained(amendments.recall(run, "recall", OPERATOR)[0])
    deleted, kept = run.deliveries.get(chat_id=1), run.deliveries.get(chat_id=3)

    for page in ("/admin/", address(Run), address(run), address(run.campaign)):
        assert "(2 recalled)" in read(page)
    for page in (address(deleted), address(deleted.subscriber), address(Delivery, run=run.pk)):
        assert "Sent, then recalled" in read(page)
    assert "not known to be deleted" in read(address(kept))
    assert "and then recalled" in read(address(Campaign, "send", ids=run.campaign_id))
    results = [row["result"] for row in exported(admin, run, "csv")]
    assert results == ["Sent, then recalled", "Sent, then recalled", "Sent"]
    assert Summary(fresh(run)).as_json()["recalled"] == 2


@pytest.mark.any_database
def test_a_run_that_reached_nobody_needs_attention_until_one_gets_through(bot, read):
    runs.cancel(send(bot, name="Stopped"), OPERATOR)
    bot.telegram.configure(chats={n: {"state": "no_rights"} for n in (1, 2, 3)})
    run = drained(send(bot))

    home = read("/admin/")

    assert "Needs attention News: It reached nobody. The most common reason: The bot may" in home
    assert "News Reached nobody" in home and "Stopped:" not in home
    bot.telegram.configure(chats={1: {"state": "open"}})
    drained(start(run.campaign))
    assert "Needs attention" not in read("/admin/")


@pytest.mark.any_database
def test_an_unknown_delivery_is_not_said_to_have_reached_nobody(read):
    bot = make_bot(people=1)
    bot.telegram.fail(chat_id=1, status=502)
    drained(send(bot))

    home = read("/admin/")

    assert "not known to have reached anybody" in home and "eached nobody" not in home


@pytest.mark.any_database
@pytest.mark.parametrize(("state", "may_help"), [("blocked", False), ("no_rights", True)])
def test_an_open_run_offers_a_retry_only_if_it_can_help(bot, read, state, may_help):
    bot.telegram.configure(chats={2: {"state": state}})
    run = drained(send(bot))
    Run.objects.filter(pk=run.pk).update(state=Run.State.SENDING, ended_at=None)

    assert ("Retry failed" in read(address(run))) == may_help


@pytest.mark.any_database
def test_only_the_controls_that_can_work_are_offered(bot, read, login):
    def offered(page, read=read):
        controls = ("Retry failed", "Retry these", "Export", "Correct…", "Recall…")
        return [control for control in controls if control in read(page)]

    bot.telegram.configure(chats={2: {"state": "blocked"}, 3: {"state": "no_rights"}})
    run = drained(send(bot, urgent=True))
    failed = address(Delivery, run=run.pk, state="failed")
    sender = login(make_staff("Sender"))
    assert offered(address(run)) == ["Retry failed", "Export", "Correct…", "Recall…"]
    as_sender = offered(address(run), lambda page: words_on(sender.get(page)))
    assert as_sender == ["Retry failed", "Recall…"]
    assert offered(failed) == ["Retry these", "Export"]
    assert offered(f"{failed}&reason=blocked") == ["Export"]
    assert offered(f"{failed}&q=nobody") == []

    Run.objects.update(state="cancelled", ended_at=clock.now() - timedelta(hours=49))

    assert offered(address(run)) == ["Export", "Correct…"]
    assert offered(failed) == ["Export"]
    assert "They cannot be tried again" in read(address(run))


@pytest.mark.any_database
def test_no_approval_is_asked_for_when_a_retry_would_reach_nobody(bot, read):
    bot.telegram.configure(chats={2: {"state": "blocked"}})
    run = drained(send(bot))
    bot.requires_approval = True
    bot.save()

    assert "Request it on the run" not in read(address(run))


@pytest.mark.any_database
def test_retrying_from_the_list_answers_for_each_run(bot, admin):
    whole = drained(send(bot))
    bot.telegram.configure(chats={3: {"state": "no_rights"}})
    partly, cancelled = drained(send(bot)), send(bot)
    runs.cancel(cancelled, OPERATOR)
    chosen = {"action": "retry_selected", "_selected_action": [whole.pk, partly.pk, cancelled.pk]}

    page = admin.post(address(Run), chosen, follow=True)

    assert [str(message) for message in page.context["messages"]] == [
        f"Run {cancelled.pk} was cancelled or recalled, so it sends nothing more.",
        "Deliveries to be tried again: 1",
        f"Run {whole.pk} has no failed delivery that a retry can help.",
    ]


@pytest.mark.any_database
def test_the_first_steps_lead_only_where_the_role_may_go(bot, login):
    def steps(role):
        client = login(make_staff(role))
        listed = [step for step in client.get("/admin/").context["checklist"] if step.is_allowed]
        assert [client.get(step.address).status_code for step in listed] == [200] * len(listed)
        return [step.label for step in listed]

    assert steps("Editor") == ["Write a campaign"]
    assert len(steps("Manager")) == 4
    assert address(bot, "listen") in login(make_staff("Manager")).get("/admin/").text
    home = words_on(login(make_staff("Viewer")).get("/admin/"))
    assert "Four steps" not in home and "Nothing has been sent yet" in home
