"""The manual's upgrade of a small install, from each release and in the middle of a run.

It needs the repository's history and a package index, and upgrades to what is committed.
"""

import json
import os
import re
import subprocess
import sys
from functools import partial

import httpx
import psycopg

from config import VERSION
from tests.harness import manual
from tests.harness.data import new_token
from tests.harness.processes import ROOT, wait_for
from tests.harness.table import Finding
from tests.harness.telegram import Telegram

PEOPLE = 900
# There is no systemd here, whose unit would name the home, and the drill has one user.
STAND_INS = """
set -e
sudo() {
    if [ "$1" = -u ]; then shift 2; fi
    if [ "$1" = systemctl ]; then "$@"; else env TELECAST_HOME=/var/lib/telecast "$@"; fi
}
systemctl() {
    if [ "$1" = restart ]; then
        systemctl stop; systemctl start
    elif [ "$1" = start ]; then
        TELECAST_HOME=/var/lib/telecast /opt/telecast/bin/telecast up --port $PORT >>up.log 2>&1 &
        echo $! >up.pid
    else
        kill $(cat up.pid)
        until ! ps -o stat= -p $(cat up.pid) | grep -qv Z; do sleep 0.2; done
    fi
}
telecast() { TELECAST_HOME=/var/lib/telecast /opt/telecast/bin/telecast "$@"; }
"""


def steps_under(heading):
    return manual.blocks("docs/backups.md", "sh", under=heading)[0]


def as_written(release, install):
    checkout, home, program = (install.home / name for name in ("checkout", "state", "opt"))
    settings = {name: install.settings[name] for name in ("CELERY_BROKER_URL", "TELEGRAM_API_URL")}
    if install.database:
        with psycopg.connect(install.database.url, autocommit=True) as server:
            server.execute("CREATE DATABASE upgraded")
        settings["DATABASE_URL"] = install.database.url.rpartition("/")[0] + "/upgraded"
    home.mkdir()
    (home / ".env").write_text("".join(f"{k}={v}\n" for k, v in settings.items() if v))
    inherited = {k: v for k, v in os.environ.items() if k in ("PATH", "HOME") or "PIP_" in k}

    def shell(script, check=True):
        script = (STAND_INS + script).replace("/var/lib/telecast", str(home))
        done = subprocess.run(
            ["bash", "-c", script.replace("/opt/telecast", str(program))],
            cwd=checkout,
            env=inherited | {"PORT": str(install.web_port)},
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr[-2000:]
        return done.stdout.strip()

    subprocess.run(["git", "clone", "-q", ROOT, checkout], check=True)
    shell(f"git reset -q --hard {release}; {sys.executable} -m venv /opt/telecast")
    shell("/opt/telecast/bin/pip install .")
    token = new_token()
    telegram = Telegram(int(token.partition(":")[0]))
    shell(f"TELEGRAM_BOT_TOKEN={token} telecast add_bot --updates poll --rate 10")
    shell(f"seq 5000001 {5000000 + PEOPLE} >ids.txt; telecast import_subscribers ids.txt")
    shell("systemctl start")
    try:
        log = checkout / "up.log"
        password = wait_for(lambda: re.search(r"Password: +(\S+)", log.read_text()), 120)[1]
        run_id = shell("telecast broadcast --text Hello")
        telegram.wait_for(20)
        before = shell("telecast --version")

        shell(steps_under("Upgrading"))

        at_restart, after = telegram.count(), shell("telecast --version")
        wait_for(lambda: log.read_text().count("Logs:") == 2, 300)
        steps = log.read_text().count("Upgrading the database, step")
        backups = list(home.glob("backups/*before-upgrade*"))
        yield Finding(f"{steps} steps after {len(backups)} backup", steps > 0 and len(backups) == 1)
        yield Finding(f"from {before} to {after}", before != after == VERSION)
        yield Finding(f"{at_restart} of {PEOPLE} were sent before it", at_restart < PEOPLE)
        shell(f"TELEGRAM_BOT_TOKEN={token} telecast add_bot --rate 30")
        shell(f"until telecast report {run_id} --json | grep -q finished; do sleep 2; done")
        sent, copies = (
            json.loads(shell(f"telecast report {run_id} --json"))["sent"],
            telegram.copies(),
        )
        yield Finding(
            f"{sent} sent, {len(copies)} received, {max(copies.values())} at most each",
            sent == len(copies) == copies.total() == PEOPLE,
        )
        yield Finding("/start is answered", "subscribed" in telegram.ask(7, text="/start")["text"])
        yield Finding("the old password works", _logs_in(install.url, password))
        report = shell("telecast doctor", check=False)
        problems = re.findall("PROBLEM.*", report)
        yield Finding(f"doctor: {problems or 'no problem'}", "ok" in report and not problems)

        telegram.ask(5000001, text="/stop")
        sent_before = telegram.count()
        shell(steps_under("Restoring").replace("FILE", str(backups[0])))
        wait_for(lambda: log.read_text().count("Logs:") == 3, 300)
        restored = json.loads(shell(f"telecast report {run_id} --json"))
        exported = shell("telecast export_subscribers")
        (row,) = re.findall(".*5000001.*", exported)
        people = len(exported.splitlines()) - 1
        yield Finding(f"restoring that backup leaves its {people} subscribers", people == PEOPLE)
        yield Finding("it keeps a /stop", "unsubscribed" in row)
        again = telegram.count() - sent_before
        yield Finding(f"{again} messages went out after it", not again)
        # The backup was made in mid-run, and the restore carries over who got it afterwards.
        state, sent = restored["state"], restored["sent"]
        yield Finding(f"the run is {state}, with {sent} sent", (state, sent) == ("paused", PEOPLE))
    finally:
        shell("systemctl stop", check=False)


from_first = partial(as_written, "084f378")
from_second = partial(as_written, "4539c9e")
from_third = partial(as_written, "15d36f7")


def _logs_in(url, password):
    with httpx.Client(base_url=url, trust_env=False, follow_redirects=True, timeout=60) as browser:
        page = browser.get("/admin/login/?next=/admin/")
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
        browser.post(page.url, data=form | {"username": "admin", "password": password})
        # A password that 0.2.0 or later printed must be replaced after the login.
        return browser.get("/admin/").url.path in ("/admin/", "/admin/login/new-password/")
