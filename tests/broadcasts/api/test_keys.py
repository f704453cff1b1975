import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from broadcasts.api import rate_limit
from broadcasts.api.errors import Problem
from broadcasts.models import ApiKey, AuditEntry
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.models import Route
from tests.harness.api import caller, refusal
from tests.harness.data import fresh, make_bot, make_staff

NOON = datetime(2030, 1, 1, 12, 0, 20, tzinfo=UTC)


def is_let_through(key, now=NOON):
    try:
        rate_limit.count_call(ApiKey.objects.get(pk=key.pk), now)
    except Problem as problem:
        assert (problem.response.status_code, problem.response["Retry-After"]) == (429, "41")
        return False
    return True


def command(*arguments):
    output = io.StringIO()
    call_command("api_key", *arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue().strip()


def test_threads_share_the_limit_exactly_and_it_starts_again_each_minute(bot):
    key = api_keys.create("Shop", [bot], ["read"], OPERATOR, 100)[0]

    def calls(_thread):
        try:
            return sum(is_let_through(key) for _ in range(40))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(calls, range(4))) == 100
    assert is_let_through(key, NOON + timedelta(minutes=1))
    assert fresh(key).uses == 1


@pytest.mark.any_database
def test_processes_share_the_limit_through_few_writes(bot, monkeypatch):
    key = api_keys.create("Shop", [bot], ["read"], OPERATOR, 400)[0]
    memories, answers = [{}, {}, {}], []

    with CaptureQueriesContext(connection) as queries:
        for call in range(500):
            monkeypatch.setattr(rate_limit, "_tallies", memories[call % 3])
            answers.append(is_let_through(key))

    assert all(answers[:400]) and sum(answers) < 400 + 2 * 20
    assert sum(query["sql"].startswith("UPDATE") for query in queries) <= 22


def test_a_key_and_its_rights_cost_one_query(bot):
    other = make_bot()
    secret = api_keys.create("Shop", [bot, other], ["read", "write"], OPERATOR)[1]
    call = caller(bot, secret=secret)
    call("GET /bots")

    with CaptureQueriesContext(connection) as queries:
        assert call(f"GET /bots/{other.username}/campaigns").status_code == 200

    reads = [query["sql"] for query in queries if query["sql"].startswith("SELECT")]
    assert len(reads) == 3, "the key, the bot, and its campaigns"


@pytest.mark.any_database
def test_a_403_names_the_right_as_the_keys_page_does(bot, admin):
    api_keys.create("All", [bot], list(api_keys.SCOPES), OPERATOR)
    page = admin.get(address(ApiKey.objects.get())).text
    urgent = ("POST ~/broadcasts", {"text": "Hi", "urgent": True}, "k")
    cases = {
        "Send and schedule campaigns": ([], urgent),
        "Write campaigns": (["send"], urgent),
        "Send urgent campaigns": (["send", "write"], urgent),
        "Erase subscribers": (["audience"], ["DELETE ~/subscribers/1"]),
        "Read campaigns and reports": (["audience"], ["GET /approvals"]),
    }

    for right, (scopes, request) in cases.items():
        answer = caller(bot, scopes)(*request)
        assert refusal(answer) == (403, None) and right in page
        assert answer.json()["errors"][0]["message"] == f"The key lacks the right “{right}”."


@pytest.mark.any_database
def test_staff_set_the_limit(bot, admin):
    form = {"name": "Shop", "bots": [bot.pk], "scopes": ["read"], "requests_per_minute": 30_000}
    admin.post(address(ApiKey, "add"), form)
    key = ApiKey.objects.get()
    assert "30,000" in admin.get(address(key)).text

    for refused in ("0", "", "1000001"):
        assert (
            admin.post(address(key, "limit"), {"requests_per_minute": refused}).status_code == 200
        )
    admin.post(address(key, "limit"), {"requests_per_minute": 2})

    assert [is_let_through(key) for _ in range(3)] == [True, True, False]
    assert AuditEntry.objects.latest("pk").detail == "Requests per minute: 2"


@pytest.mark.any_database
def test_the_command_makes_limits_lists_and_revokes(bot):
    call = caller(bot, secret=command("add", "Shop", "--may", "audience", "--per-minute", "50"))
    key_id = str(ApiKey.objects.get(requests_per_minute=50).pk)
    assert [call(r).status_code for r in ("GET ~/subscribers", "GET /approvals")] == [200, 403]

    command("limit", key_id, "6000")
    assert command("list") == f"{key_id}\tShop\t6000\t{bot}\tRead, add and change subscribers"
    command("revoke", key_id)
    assert (call("GET /bots").status_code, command("list")) == (401, "")

    make_staff("Viewer", permissions=["add_apikey"], name="vi")
    for arguments, words in {
        "add Shop --may everything": "invalid choice",
        "add Shop --may read --per-minute 0": "must be from 1",
        "add Shop --may read --bot other": "no bot “other”",
        "add Shop --may approve": "--user",
        "add Shop --may send --user vi": "vi may not",
        "add Shop --may read --user nobody": "no member of staff",
        f"add {'x' * 101} --may read": "up to 100 characters",
        f"limit {2**70} 5": "no key",
    }.items():
        with pytest.raises(CommandError, match=words):
            command(*arguments.split())
    command("add", "Report", "--may", "read", "--user", "vi")
    assert ApiKey.objects.get(revoked_at=None).created_by.username == "vi"


def test_an_old_key_gains_the_reading_that_its_scopes_and_its_maker_allow(bot):
    def old_key(scopes, maker=None):
        actor = Actor.of_user(Route.ADMIN, maker) if maker else OPERATOR
        key = api_keys.create("Old", [bot], scopes, actor)[0]
        key.permissions.remove(*Permission.objects.filter(codename__in=new))
        return key.pk

    new = {"view_schedule", "view_tag", "view_signuplink"}
    viewer, narrow = (make_staff("Viewer", permissions=["add_apikey"]) for _ in range(2))
    ids = [old_key(["read"], viewer), old_key(["audience"]), old_key(["write", "send"])]
    ids.append(old_key(["read"], narrow))
    narrow.groups.clear()

    import_module("broadcasts.migrations.0012_key_limits").grow_scopes(apps, None)

    keys = [ApiKey.objects.get(pk=pk) for pk in ids]
    gained = [sorted(key.codenames & new) for key in keys]
    assert gained == [["view_schedule"], ["view_signuplink", "view_tag"], [], []]
    assert api_keys.scopes_of(keys[0]) == ["Read campaigns and reports"]
    assert api_keys.scopes_of(keys[3]) == ["Read campaigns and reports (in part)"]
