import csv
import io
import json
import signal
import socket
import sqlite3
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command

from broadcasts.models import Campaign, Run, Schedule
from subscribers.models import Bot
from tests.harness.data import new_token, send, settled
from tests.harness.processes import free_port, outliving, wait_for
from tests.harness.telegram import Telegram, direct


def run(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue().strip()


@pytest.mark.any_database
def test_from_a_token_to_a_report(install, worker, tmp_path):
    token = new_token()
    (tmp_path / "list.csv").write_text("chat_id,tags\n11111,a\n22222,b\n")
    added = install.command("add_bot", "--rate", 31, TELEGRAM_BOT_TOKEN=token)
    assert added.returncode == 0 and "above the 30 a second" in added.stderr
    run("import_subscribers", tmp_path / "list.csv")
    broadcast = ("broadcast", "--text", "<b>Hi</b>", "--tag", "a", "--key", "k", "--wait")

    run_id = install.command(*broadcast).stdout.strip()

    assert run(*broadcast) == run_id
    assert Telegram(Bot.objects.get().telegram_id).copies() == {11111: 1}
    report = json.loads(run("report", run_id, "--json"))
    assert [report[n] for n in ("state", "total", "sent", "unknown")] == ["finished", 1, 1, 0]
    (row,) = csv.DictReader(io.StringIO(run("report", run_id, "--csv")))
    assert (row["chat_id"], row["state"], row["reason"]) == ("11111", "sent", "")
    assert token not in str(install.logs())


def test_the_verbs_and_schedule_need_no_worker(bot):
    run_id = run("broadcast", "--text", "Hi")

    states = [run("run", verb, run_id) for verb in ("pause", "resume", "cancel")]
    schedule_id = run("schedule", "--text", "Later", "--cron", "0 9 * * 1-5")

    assert states == ["paused", "sending", "cancelled"]
    assert Schedule.objects.get(pk=schedule_id).campaign.published


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("report 999", "no run 999"),
        ("run pause x", "no run x"),
        ("broadcast --text <b>Hi", "never closed"),
        ("broadcast --text Hi --tag nope", "no tag “nope”"),
        ("broadcast --text Hi --bot nope", "no bot “nope”"),
        ("broadcast --text Hi --paid", "not set up for paid"),
        ("schedule --text Hi --at 2001-01-01T09:00", "in the past"),
        ("schedule --text Hi --at tomorrow", "not a time"),
        ("import_subscribers /no/such/file", "No such file"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(bot, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run(*arguments.split())

    assert not Campaign.objects.exists() and not Run.objects.exists()


@pytest.mark.any_database
def test_a_wrong_token_or_an_unreachable_api_adds_no_bot(db, monkeypatch, settings):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", token := new_token())
    Telegram(token.partition(":")[0]).configure(revoked_tokens=[token])
    with pytest.raises(CommandError, match="does not accept this token"):
        run("add_bot")

    settings.TELEGRAM_API_URL = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(CommandError, match="cannot be reached") as refusal:
        run("add_bot")

    assert token not in str(refusal.value) and not Bot.objects.exists()


@pytest.mark.any_database
@pytest.mark.parametrize(
    "name",
    ["TIME_ZONE", "DATABASE_URL", "CELERY_BROKER_URL", "PUBLIC_URL", "TELECAST_ALERT_EMAILS"],
)
def test_an_unparsable_setting_gets_one_sentence(install, name):
    result = install.command("report", 1, **{name: "nonsense"})

    assert result.returncode == 1
    assert (
        result.stderr.startswith(f"The setting {name} must be") and result.stderr.count("\n") == 1
    )


@pytest.mark.any_database
def test_a_taken_port_is_refused():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(CommandError, match="taken"),
    ):
        run("up", "--port", taken.getsockname()[1])


@pytest.mark.any_database
@pytest.mark.slow
def test_the_demo_serves_and_ctrl_c_leaves_no_process(db, install):
    demo = install.up("demo")
    assert "Password:" in demo.log.read_text()
    assert direct.open(f"{install.url}/static/telecast/admin.css").status == 200
    family = demo.family()

    demo.stop(signal.SIGINT)

    assert len(family) > 6 and not outliving(family, 10)
    with closing(sqlite3.connect(install.home / "demo" / "telecast.sqlite3")) as made:
        (test,) = made.execute("SELECT winner, won_by FROM broadcasts_run WHERE winner >= 0")
        (income,) = made.execute("SELECT sum(value) FROM broadcasts_goalcredit").fetchone()
    assert test == (1, "result") and income > 0


@pytest.mark.any_database
@pytest.mark.slow
def test_up_restarts_a_stopped_worker_and_nothing_outlives_it(bot, install):
    def fast_workers():
        return up.members_named("celery@" if install.backend == "sqlite" else "fast@", "Main")

    up = install.up()
    (first,) = wait_for(fast_workers)
    assert "already running" in install.command("up", "--port", free_port()).stderr

    first.terminate()

    first.wait(30)
    wait_for(fast_workers)
    assert settled(send(bot)).sent == 3
    family = up.family()
    up.stop(signal.SIGKILL)
    assert not outliving(family, 15)
