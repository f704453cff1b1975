"""Walks every route of the admin as every kind of visitor."""

import logging
import re
from datetime import timedelta

import pytest
import time_machine
from django.contrib import admin as django_admin
from django.db import connection, transaction
from django.template import Template
from django.test import Client
from django.test.utils import CaptureQueriesContext

from broadcasts.features.overview import counting
from subscribers import clock
from tests.harness.data import make_staff
from tests.harness.site_map import FOR_SUPERUSERS, addresses, own_routes

ROLES = ["Viewer", "Editor", "Sender", "Manager", "superuser"]
# The least role that may open each route. A route that is missing here fails the first test.
RULES = {
    "Viewer": """
        bot: changelist change templates
        subscriber: changelist change changes; tag: changelist change
        segment: changelist change preview; signuplink: changelist change
        campaign: changelist change preview tidy photo direct hook emoji uploads list_rows
        schedule: changelist change preview agenda calendar entry feed
        run: changelist change answers test control_group; delivery: changelist change
        run: overview overview_brief overview_export weekly; bot: link_chat confirm_chat
        attribute: changelist change; channel: changelist change
        automation: changelist change; enrolment: changelist change
        conversation: changelist change download
        approval: changelist change file""",
    "Editor": """
        attribute: add
        automation: try_it; schedule: move; schedule: write_issue; campaign: take_out
        bot: defaults use_template delete_template; campaign: keep_template
        subscriber: write; tag: add; segment: add delete
        signuplink: add delete revoke; campaign: add delete duplicate archive request_approval
        run: follow_up; channel: check_now
        campaign: remove_part remove_arm upload_list remove_list list_preview export_list""",
    "Sender": """
        campaign: send publish pause_direct; schedule: add delete pause resume skip unskip send
        automation: add delete settings switch_on switch_off enrol; enrolment: take_out
        automation: write_step add_step change_wait move_step remove_step
        conversation: close reopen assign
        campaign: schedule add_hook replace_hook delete_hook
        schedule: feed_preview read_feed decide_items send_items
        run: pause resume retry cancel correct preview recall pick_winner request_approval""",
    "Manager": """
        bot: add token listen bans; subscriber: erase tag untag unsubscribe export; tag: delete
        attribute: delete; channel: add stop
        subscriber: accept decline ban lift_ban connect erase_id
        import: changelist add change mapping start rejected undo; delivery: tag export
        run: resend export_answers
        auditentry: changelist change; webhook: changelist add change delete test retry secret
        webhookcall: changelist change retry""",
    "superuser": "apikey: changelist add change limit revoke; worker: changelist",
}
LEAST_ROLE = {
    (model, name): role
    for role, text in RULES.items()
    for model, names in re.findall(r"(\w+): ([\w ]+)", text)
    for name in names.split()
}
DJANGOS_OWN = {
    "index",
    "login",
    "logout",
    "password_change",
    "password_change_done",
    "autocomplete",
    "jsi18n",
    "view_on_site",
    "app_list",
    "search",
    "toggle_sidebar",
}
# What a GET answers, where that is not 200.
OPENED = {
    (model, name): 405
    for model, names in {
        "campaign": "preview tidy archive request_approval pause_direct add_hook",
        "automation": "switch_off write_step move_step try_it",
        "bot": "use_template",
        "channel": "check_now",
        "conversation": "close reopen assign",
        "import": "start",
        "run": "pause resume retry preview request_approval",
        "schedule": "move preview pause resume skip unskip feed_preview read_feed decide_items",
        "segment": "preview",
        "webhook": "test retry",
        "webhookcall": "retry",
    }.items()
    for name in names.split()
} | {("campaign", "delete"): 302, ("import", "undo"): 302}  # each is refused for this row
OPENED |= {("subscriber", name): 302 for name in ("accept", "decline", "lift_ban")}  # nobody's case
OPENED["subscriber", "erase_id"] = 302  # no id is named
OPENED["schedule", "agenda"] = 302  # to the calendar
OPENED["enrolment", "change"] = 302  # to the person's page
OPENED |= {("run", name): 302 for name in ("test", "pick_winner")}  # it has no A/B test
OPENED |= {("campaign", name): 302 for name in ("remove_part", "remove_arm")}
OPENED["run", "follow_up"] = 302  # no group is named
OPENED["campaign", "schedule"] = 302  # no time is named
OPENED |= {("schedule", "write_issue"): 405, ("campaign", "take_out"): 405}
OPENED["conversation", "download"] = 404  # no file is named
OPENED["bot", "delete_template"] = 404  # none is named
OWN_CHAT = {("bot", "link_chat"), ("run", "weekly")}  # all that a Viewer can change
HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(autouse=True)
def quick_pages(monkeypatch, caplog):
    """Recording each template, and logging each refusal, cost as much as the pages."""
    monkeypatch.setattr(Template, "_render", lambda self, context: self.nodelist.render(context))
    caplog.set_level(logging.ERROR, "django.request")


def visit(client, method, address):
    """The status, the body and the statements that wrote. Nothing is kept."""
    connection.queries_log.clear()  # once it is full, no further query is seen
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        response = getattr(client, method)(address)
        body = b"".join(response.streaming_content) if response.streaming else response.content
        transaction.set_rollback(True)
    writes = [q["sql"] for q in queries if q["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    return response.status_code, body.decode(errors="replace"), writes


@pytest.mark.any_database
def test_every_route_has_a_rule():
    assert {(model, name) for model, name, _pattern in own_routes()} == set(LEAST_ROLE)
    assert {getattr(p, "name", None) for p in django_admin.site.urls[0]} - {None} <= DJANGOS_OWN


@pytest.mark.any_database
@pytest.mark.slow
@pytest.mark.parametrize("role", ROLES)
def test_each_role_opens_its_own_routes_and_no_get_writes(furnish, login, role):
    client = login(make_staff(None if role == "superuser" else role))
    rows = furnish(HOSTILE)
    counting.catch_up()  # as a worker does each minute; or the overview would store its totals
    for route, address in [(("run", "change"), "/admin/"), *addresses(rows)]:
        is_allowed = ROLES.index(role) >= ROLES.index(LEAST_ROLE[route])
        for method in ("get", "post"):
            status, body, writes = visit(client, method, address)
            if not is_allowed:
                assert status == 403, address
            elif method == "get":
                assert status == OPENED.get(route, 200), address
            if method == "get" or not is_allowed:
                assert not writes, address
            elif role == "Viewer":
                assert all(route in OWN_CHAT and "_staffchat" in sql for sql in writes), address
            assert HOSTILE not in body or route == ("import", "rejected"), address


@pytest.mark.any_database
def test_a_visitor_is_sent_to_the_login(furnish):
    visitor = Client()
    for _route, address in addresses(furnish("mark")):
        for method in ("get", "post"):
            assert getattr(visitor, method)(address).url.startswith("/admin/login/"), address


@pytest.mark.postgresql_only
@pytest.mark.slow
def test_another_bots_staff_see_and_change_nothing(furnish, login):
    theirs, own = furnish("SECRET"), furnish("plain")
    counting.catch_up()
    further = ["view_apikey", "add_apikey", "change_apikey", "view_worker"]
    client = login(user := make_staff("Manager", bots=[own.bot], permissions=further))
    searches = [(None, "/admin/"), (None, "/admin/search/?s=SECRET&extended=1")]
    lookup = "app_label=broadcasts&model_name=campaign&field_name=tags"

    for route, address in [
        *addresses(theirs),
        *searches,
        (None, f"/admin/autocomplete/?{lookup}"),
    ]:
        for method in ("get", "post"):
            _status, body, writes = visit(client, method, address)
            assert "SECRET" not in body.replace("s=SECRET", ""), address
            assert theirs.bot.username not in body, address
            # The theme's search keeps its own results in the cache.
            allowed = ":unfold_search_"
            if (route, method) == (("run", "weekly"), "post"):  # which names no bot
                allowed = f'"broadcasts_staffchat"."user_id" = {user.pk}'
            assert all(allowed in statement for statement in writes), address


@pytest.mark.any_database
def test_accounts_and_celerys_tables_are_for_superusers(login, admin):
    manager = login(make_staff("Manager", permissions=["view_periodictask", "change_user"]))
    for model in django_admin.site._registry:
        if (meta := model._meta).app_label in FOR_SUPERUSERS:
            for page in ("", "add/"):
                address = f"/admin/{meta.app_label}/{meta.model_name}/{page}"
                assert manager.get(address).status_code == manager.post(address).status_code == 403
                assert admin.get(address).status_code == 200 or meta.model_name == "taskresult"


@pytest.mark.any_database
@pytest.mark.slow
def test_queries_do_not_grow_with_the_rows(furnish, admin):
    # The checks ask more about runs that have waited a while, however long this test takes.
    @time_machine.travel(clock.now() + timedelta(hours=1))
    def counts():
        found = {}
        counting.catch_up()
        for _route, address in [(None, "/admin/"), *addresses(rows)]:
            with CaptureQueriesContext(connection) as queries:
                admin.get(address)
            found[address] = len(queries)
        return found

    rows = furnish("first")
    for _ in range(5):
        furnish("more", rows.bot)
    before = counts()
    for _ in range(2):
        furnish("more", rows.bot)

    assert {address: n for address, n in counts().items() if n > before[address]} == {}
