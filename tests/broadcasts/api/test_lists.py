"""The lists with their filters, and changing schedules, tags and sign-up links."""

from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from broadcasts.campaigns import campaigns, direct, direct_batches, runs
from broadcasts.composing import versions
from broadcasts.maintenance import person_erasure
from broadcasts.models import AuditEntry, Run, Schedule
from broadcasts.reporting import clicks
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness.api import caller, refusal
from tests.harness.data import make_bot, make_campaign, send


@pytest.fixture
def call(bot):
    return caller(bot)


def listed(call, request, field="id"):
    return [item[field] for item in call(f"GET {request}").json()["items"]]


def logged():
    return list(AuditEntry.objects.filter(route="api").order_by("pk").values_list("action", "who"))


def test_subscribers_are_filtered(bot, call):
    call("PUT ~/subscribers/1", {"tags": ["Вип"], "language": "de"})
    call("PUT ~/subscribers/2", {"tags": ["Вип"], "status": "unsubscribed"})
    german = {"field": "language", "operator": "is", "value": "de"}
    bot.segments.create(name="German", conditions=[german])
    cases = {
        "status=unsubscribed": [2],
        "status=active": [1, 3],
        "tag=вип": [1, 2],
        "tag=вип&status=active": [1],
        "segment=German": [1],
    }

    assert {query: listed(call, f"~/subscribers?{query}", "chat_id") for query in cases} == cases
    for query in ("status=gone", "tag=no", "tag=", "segment=No", "changed_since=2026-01-01T00:00"):
        assert refusal(call(f"GET ~/subscribers?{query}")) == (422, query.partition("=")[0])
    assert refusal(call("GET ~/subscribers?status=active&status=blocked")) == (422, "status")


def test_campaigns_and_runs_are_listed_for_their_own_bot(bot, call):
    send(make_bot(people=1))
    first, second = send(bot, name="Лето"), send(bot)
    faulty = make_campaign(bot, "<b>unclosed", archived=True)
    runs.pause(first, OPERATOR)
    campaigns.publish(versions.draft(second.campaign), OPERATOR)
    direct.send(second.campaign, direct_batches.Order("in a rolling run", 1, {}), OPERATOR)
    Run.objects.filter(pk=first.pk).update(started_at=clock.now() - timedelta(days=2))
    yesterday = (clock.now() - timedelta(days=1)).astimezone(UTC).strftime("%FT%TZ")
    cases = {
        "~/campaigns": [first.campaign_id, second.campaign_id, faulty.pk],
        "~/campaigns?archived=false": [first.campaign_id, second.campaign_id],
        "~/campaigns?service=true": [],
        "~/campaigns?search=лет": [first.campaign_id],
        "~/runs": [first.pk, second.pk],
        f"~/runs?after={first.pk}": [second.pk],
        "~/runs?state=paused": [first.pk],
        "~/runs?kind=recall": [],
        f"~/runs?campaign_id={second.campaign_id}": [second.pk],
        f"~/runs?started_since={yesterday}": [second.pk],
    }

    assert {request: listed(call, request) for request in cases} == cases
    report = call(f"GET /runs/{first.pk}").json()
    assert call("GET ~/runs").json()["items"][0].items() >= report.items()
    assert refusal(call("GET ~/runs?status=paused")) == (422, "status")


@pytest.mark.any_database
def test_a_longer_list_takes_no_more_queries(bot, call, monkeypatch):
    def add_one_of_each(n):
        run = send(bot)
        Run.objects.update(ended_at=clock.now(), state="finished")
        call(f"POST /campaigns/{run.campaign_id}/schedules", {"cron": "0 9 * * *"})
        call(f"PUT ~/subscribers/{10 + n}", {"tags": [f"t{n}"]})
        call("POST ~/sign-up-links", {"code": f"c{n}", "tags": [f"t{n}"]})

    def queries():
        with CaptureQueriesContext(connection) as made:
            for name in ("subscribers", "campaigns", "runs", "schedules", "tags", "sign-up-links"):
                assert listed(call, f"~/{name}", "chat_id" if name == "subscribers" else "id")
        return len(made)

    monkeypatch.setattr("broadcasts.api.rate_limit.count_call", lambda key, now: None)
    add_one_of_each(0)
    few = queries()
    for n in (1, 2):
        add_one_of_each(n)

    assert queries() == few


def test_a_schedule_is_changed_paused_and_deleted(bot, call):
    campaign = make_campaign(bot)
    rule = {"cron": "0 9 * * *", "most_runs": 3, "time_zone": "Asia/Tokyo"}
    pk = call(f"POST /campaigns/{campaign.pk}/schedules", rule).json()["id"]
    path = f"/schedules/{pk}"

    moved = call(f"PATCH {path}", {"cron": "30 10 * * *"}).json()
    assert (moved["cron"], moved["time_zone"], moved["most_runs"]) == (
        "30 10 * * *",
        "Asia/Tokyo",
        3,
    )
    assert "T01:30:00" in moved["next_due_at"]
    assert call(f"PATCH {path}", {"most_runs": None}).json()["most_runs"] is None
    for body, field in [
        ({"cron": "61 * * * *"}, "cron"),
        ({"at": "2001-01-01T00:00:00Z"}, "at"),
        ({"at": "2100-01-01T00:00:00Z", "cron": "0 9 * * *"}, "at"),
        ({"campaign_id": 1}, "campaign_id"),
    ]:
        assert refusal(call(f"PATCH {path}", body)) == (422, field)

    assert call(f"POST {path}/pause").json()["state"] == "paused"
    once = call(f"PATCH {path}", {"at": "2100-01-01T09:00:00+02:00"}).json()
    assert (once["state"], once["cron"], once["at"]) == ("paused", "", "2100-01-01T07:00:00Z")
    assert [listed(call, f"~/schedules?state={s}") for s in ("paused", "active")] == [[pk], []]
    assert call(f"POST {path}/resume").json()["next_due_at"] == once["at"]
    assert listed(call, f"~/schedules?campaign_id={campaign.pk + 1}") == []

    Bot.objects.update(requires_approval=True)
    assert "approved" in call(f"GET {path}").json()["problem"]
    assert [call(f"DELETE {path}").status_code for _ in range(2)] == [204, 404]
    assert logged().count(("schedule", "Shop")) == 7


@pytest.mark.any_database
def test_a_change_keeps_the_admins_interval_and_needs_the_right_to_send_it(bot, call):
    schedule, start = Schedule(campaign=make_campaign(bot, urgent=True)), clock.now()
    rule = Rule(ZoneInfo("UTC"), every=timedelta(hours=6), start=start)
    schedules.save(schedule, rule, OPERATOR)
    change = (f"PATCH /schedules/{schedule.pk}", {"lateness_minutes": 5})

    for scopes, right in {"send": "Change, pause", "schedules send": "urgent"}.items():
        assert right in caller(bot, scopes.split())(*change).json()["errors"][0]["message"]
    changed = call(*change).json()

    assert (changed["every_seconds"], changed["lateness_minutes"]) == (6 * 3600, 5)


def test_tags_and_links_are_managed_with_the_admins_checks(bot, call):
    tag = f"/tags/{call('POST ~/tags', {'name': 'Вип'}).json()['id']}"
    other = call("POST ~/tags", {"name": "other"}).json()["id"]
    made = call("POST ~/sign-up-links", {"code": "poster", "tags": ["вип"]}).json()
    link = f"/sign-up-links/{made['id']}"
    call("PUT ~/subscribers/9", {"tags": ["Вип"], "source": "poster"})
    campaign = call("POST ~/campaigns", {"text": "Hi", "excluded_tags": ["Вип"]}).json()["id"]
    assert (made["address"], made["tags"]) == (bot.start_link("poster"), ["Вип"])

    for request, body, field in [
        ("POST ~/tags", {"name": "вип"}, "name"),
        ("POST ~/tags", {"name": "a,b"}, "name"),
        ("POST ~/tags", {"name": "news", "public": True}, "public"),
        (f"PATCH {tag}", {"name": "OTHER"}, "name"),
        (f"DELETE {tag}", None, None),
        ("POST ~/sign-up-links", {"code": "poster"}, "code"),
        ("POST ~/sign-up-links", {"code": "a b"}, "code"),
        ("POST ~/sign-up-links", {"code": "new", "tags": ["none"]}, "tags"),
        (f"PATCH {link}", {"code": "new", "tags": []}, "code"),
    ]:
        assert refusal(call(request, body)) == (422, field), request

    Bot.objects.update(updates="poll")
    assert call(f"PATCH {tag}", {"public": True}).json()["name"] == "Вип"
    assert listed(call, "~/tags?public=false") == [other]
    assert [call(f"GET {path}").json()["subscribers"] for path in (tag, link)] == [1, 1]
    assert call(f"PATCH {link}", {"tags": ["other"]}).json()["tags"] == ["other"]
    call(f"PUT /campaigns/{campaign}", {"text": "Hi"})
    assert [call(f"DELETE {path}").status_code for path in (tag, link)] == [204, 204]
    assert (listed(call, "~/tags"), listed(call, "~/sign-up-links")) == ([other], [])
    assert [action for action, _who in logged()] == ["add"] * 4 + ["edit"] * 3 + ["delete"] * 2


@pytest.mark.any_database
def test_clicks_are_read_by_link_and_by_person(bot, call):
    run, people = send(bot), list(bot.subscribers.order_by("chat_id"))
    shop, blog = (run.links.create(address=f"https://e.org/{name}") for name in ("shop", "blog"))
    for link, person in [(shop, 0), (shop, 0), (shop, 1), (blog, 2)]:
        clicks.record(link, people[person].pk)
    person_erasure.erase(people[1], OPERATOR)

    links = call(f"GET /runs/{run.pk}/links").json()["items"]
    found = call(f"GET /runs/{run.pk}/clicks?link_id={shop.pk}").json()["items"]

    assert [(row["clicks"], row["people"]) for row in links] == [(3, 2), (1, 1)]
    assert [(row["chat_id"], row["clicks"]) for row in found] == [(1, 2), (None, 1)]
    reader = caller(bot, ["read"])
    assert [reader(f"GET /runs/{run.pk}/{n}").status_code for n in ("links", "clicks")] == [
        200,
        403,
    ]


@pytest.mark.any_database
def test_each_route_keeps_to_the_keys_bots_and_rights(bot, call):
    run = send(bot)
    schedule = call(f"POST /campaigns/{run.campaign_id}/schedules", {"cron": "0 9 * * *"}).json()
    rows = {
        f"/schedules/{schedule['id']}": {},
        f"/tags/{bot.tags.create(name='a').pk}": {},
        f"/sign-up-links/{bot.links.create(code='a').pk}": {"tags": []},
    }
    reads = [
        f"/bots/{bot.username}/{n}"
        for n in ["campaigns", "runs", "schedules", "tags", "sign-up-links"]
    ]
    reads += [*rows, f"/runs/{run.pk}/links", f"/runs/{run.pk}/clicks"]
    writes = [(f"PATCH {path}", body) for path, body in rows.items()]
    writes += [(f"DELETE {path}", None) for path in rows]
    writes += [(f"POST /schedules/{schedule['id']}/{verb}", None) for verb in ("pause", "resume")]
    writes += [(f"POST {reads[3]}", {"name": "b"}), (f"POST {reads[4]}", {"code": "b"})]
    stranger, nobody = caller(make_bot()), caller(bot, [])
    released = caller(bot, ["read", "audience", "write", "send", "control"])

    for path in reads:
        assert [c(f"GET {path}").status_code for c in (stranger, nobody, released)] == [
            404,
            403,
            200,
        ]
    for request in writes:
        assert [c(*request).status_code for c in (stranger, released)] == [404, 403], request
