import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from broadcasts.models import ApiKey, AuditEntry, Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness.api import caller, refusal
from tests.harness.data import make_bot, make_staff, send, settled
from tests.harness.files import photo
from tests.harness.fuzzing import generated_requests


@pytest.fixture
def call(bot):
    return caller(bot)


def test_subscribers_are_kept_by_the_rules_of_consent(call):
    made = call(
        "PUT ~/subscribers/50", {"first_name": "Ann", "tags": ["a"], "attributes": {"Plan": 2}}
    )
    assert (made.status_code, made.json()["attributes"]) == (201, {"plan": "2"})
    assert call("POST ~/subscribers/50/tags", {"add": ["b"], "remove": ["A"]}).json()["tags"] == [
        "b"
    ]
    call("POST ~/subscribers/50/unsubscribe")
    assert call("DELETE ~/subscribers/1").status_code == 204

    rows = [{"chat_id": n, "language": "pt_BR"} for n in (1, 50, 51, 51)]
    stored = call("POST ~/subscribers", {"subscribers": rows}).json()

    assert stored == {"new": 1, "updated": 1, "unchanged": 0, "erased": [1], "not_connected": []}
    kept = call("GET ~/subscribers/50").json()
    assert (kept["status"], kept["first_name"], kept["language"]) == (
        "unsubscribed",
        "Ann",
        "pt-br",
    )
    assert [call(f"POST ~/subscribers/{n}/start").json()["status"] for n in (1, 50)] == [
        "active"
    ] * 2


def test_the_same_key_returns_the_same_run_and_refuses_another_body(bot, call, worker):
    first, again = (call("POST ~/broadcasts", {"text": "Hi"}, key="k") for _ in range(2))

    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json()["id"] == again.json()["id"] == settled(Run.objects.get()).pk
    assert refusal(call("POST ~/broadcasts", {"text": "Ho"}, key="k")) == (409, "Idempotency-Key")
    assert refusal(call("POST ~/broadcasts", {"text": "Ho"})) == (422, "Idempotency-Key")
    assert (Campaign.objects.count(), bot.telegram.count()) == (1, 3)
    assert AuditEntry.objects.filter(action="send", who="Shop", route="api").count() == 1


def test_create_check_send_read_correct_and_recall(bot, call, worker):
    draft = {"text": "Hi {{ last_name }}", "buttons": [{"label": "Go", "value": "https://e.org"}]}
    campaign = f"/campaigns/{call('POST ~/campaigns', draft).json()['id']}"
    checked = call(f"POST {campaign}/check").json()
    assert checked["recipients"] == 3 and checked["warnings"][0].startswith("3 recipients have no")

    run_id = call(f"POST {campaign}/send", key="send").json()["id"]
    settled(Run.objects.get())
    first = call(f"GET /runs/{run_id}/deliveries?limit=2").json()
    rest = call(f"GET /runs/{run_id}/deliveries?limit=2&after={first['next']}").json()
    assert ([d["chat_id"] for d in first["items"] + rest["items"]], rest["next"]) == (
        [1, 2, 3],
        None,
    )
    assert call(f"GET /runs/{run_id}").json()["sent"] == 3

    call(f"PUT {campaign}", {"text": "Better"})
    assert call(f"POST {campaign}/send", key="send").json()["id"] == run_id
    for verb in ("correct", "recall"):
        settled(Run.objects.get(pk=call(f"POST /runs/{run_id}/{verb}", key=verb).json()["id"]))
    assert [(m["text"], m["deleted"]) for m in bot.telegram.received()] == [("Better", True)] * 3


def test_the_verbs_and_a_repeated_schedule(bot, call):
    run = send(bot)
    states = [
        call(f"POST /runs/{run.pk}/{v}").json()["state"] for v in ("pause", "resume", "cancel")
    ]
    plan = (f"POST /campaigns/{run.campaign_id}/schedules", {"cron": "0 9 * * *"})

    assert states == ["paused", "sending", "cancelled"]
    assert [call(*plan).status_code for _ in range(2)] == [201, 200]
    assert Schedule.objects.count() == 1


def test_errors_have_one_shape_and_name_the_field(call):
    cases = [
        ("POST ~/campaigns", {"text": "<b>x"}, (422, "text")),
        ("POST ~/campaigns", {"text": "x", "tag": ["a"]}, (422, "tag")),
        ("POST ~/campaigns", {"text": "x", "tags": ["a"]}, (422, "tags")),
        ("POST ~/campaigns", {"text": "x", "translations": {"de": "{{"}}, (422, "translations.de")),
        ("POST ~/subscribers", {"subscribers": [{"chat_id": "x"}]}, (422, "subscribers.0.chat_id")),
        ("POST ~/subscribers", {"subscribers": [{"chat_id": 1}] * 1001}, (422, "subscribers")),
        ("POST ~/campaigns", "{", (400, None)),
        ("POST ~/campaigns", {"text": "x" * 3_000_000}, (413, None)),
        ("GET /runs/999", None, (404, "run_id")),
        ("GET /nowhere", None, (404, None)),
        ("DELETE /bots", None, (405, None)),
    ]

    assert [refusal(call(request, body)) for request, body, _ in cases] == [c[2] for c in cases]
    assert not Campaign.objects.exists()


def test_a_key_keeps_to_its_bots_and_permissions_and_to_approval(bot, call):
    other = make_bot(people=1)
    foreign = send(other)
    for request in (f"GET /runs/{foreign.pk}", f"GET /bots/{other.username}/subscribers"):
        assert call(request).status_code == 404
    assert call(f"POST /campaigns/{foreign.campaign_id}/send", key="k").status_code == 404
    assert [row["username"] for row in call("GET /bots").json()] == [bot.username]

    urgent = ("POST ~/broadcasts", {"text": "Hi", "urgent": True}, "k")
    for scopes in (["read"], ["write"], ["write", "send"]):
        assert caller(bot, scopes)(*urgent).status_code == 403
    Bot.objects.update(requires_approval=True)
    assert "requires approval" in call(*urgent).json()["errors"][0]["message"]
    assert not bot.runs.exists()


def test_a_key_is_shown_once_limited_in_rate_and_revocable(bot, admin, login):
    form = {"name": "Shop", "bots": [bot.pk], "scopes": ["read"]}
    secret = re.search(r"tc_[\w-]{43}", admin.post(address(ApiKey, "add"), form).text)[0]
    key, call = ApiKey.objects.get(), caller(bot, secret=secret)
    assert secret not in admin.get(address(key)).text + str(ApiKey.objects.values().get())
    assert call("GET /bots").status_code == 200

    ApiKey.objects.update(uses=ApiKey.USUAL_LIMIT, used_at=clock.now() + timedelta(minutes=1))
    assert 0 < int(call("GET /bots")["Retry-After"]) <= 61
    ApiKey.objects.update(used_at=clock.now() - timedelta(minutes=1))
    assert call("GET /bots").status_code == 200

    admin.post(address(key, "revoke"))
    assert refusal(call("GET /bots")) == (401, "Authorization")
    viewer = login(make_staff("Viewer", permissions=["add_apikey"]))
    viewer.post(address(ApiKey, "add"), form | {"scopes": ["send"]})
    assert ApiKey.objects.count() == 1


def test_an_edit_reaches_a_schedule_once_it_is_published(call):
    path = f"/campaigns/{call('POST ~/campaigns', {'text': 'Old'}).json()['id']}"
    call(f"POST {path}/schedules", {"cron": "0 9 * * *"})
    call(f"PUT {path}", {"text": "New"})
    assert Campaign.objects.get().published.message["variants"][""]["text"] == "Old"

    assert call(f"POST {path}/publish").status_code == 200

    assert Campaign.objects.get().published.message["variants"][""]["text"] == "New"


def test_files_are_added_once_checked_and_sent(bot, worker):
    secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), OPERATOR)[1]
    call = caller(bot, secret=secret)
    path = f"/campaigns/{call('POST ~/campaigns', {'text': 'Hello'}).json()['id']}"

    def add(name, content, **fields):
        form = {"file": SimpleUploadedFile(name, content), **fields}
        headers = {"Authorization": f"Bearer {secret}"}
        return Client().post(f"/api/v1{path}/files", form, headers=headers)

    assert refusal(add("a.png", b"no picture")) == (422, "file")
    assert refusal(add("a.txt", b"")) == (422, "file")
    assert add("a.zip", b"a" * 3_000_000).json()[0]["kind"] == "document"
    assert refusal(add("a.png", photo())) == (422, "file"), "it cannot join a document"
    assert call(f"DELETE {path}/files").status_code == 204
    assert add("a.png", photo()).json() == add("again.png", photo()).json()

    settled(Run.objects.get(pk=call(f"POST {path}/send", key="k").json()["id"]))

    assert [m["file"]["file_name"] for m in bot.telegram.received()] == ["a.png"] * 3


@pytest.mark.slow
def test_generated_requests_find_no_server_error(bot, web, install):
    result = generated_requests(install, bot, "--max-examples=6", "--phases=fuzzing")

    assert result.returncode == 0, result.stdout[-5000:]
    assert AuditEntry.objects.filter(route="api").exists(), "no request got past the checks"


@pytest.mark.any_database
def test_a_translation_needs_a_language_unless_it_is_already_stored(call):
    draft = {"text": "Hello", "translations": {"pt_BR": "Olá", "ger": "Hallo"}}
    assert refusal(call("POST ~/campaigns", draft)) == (422, "translations.ger")

    made = call("POST ~/campaigns", {"text": "Hello"}).json()["id"]
    Campaign.objects.get().first_part.translations.create(language="ger", text="Hallo")

    assert call(f"PUT /campaigns/{made}", draft).status_code == 200


@pytest.mark.any_database
def test_it_says_why_someone_did_or_did_not_get_a_run_and_when_it_goes_again(bot, call):
    call("POST ~/subscribers/2/unsubscribe")
    run = send(bot)
    rule = {"cron": "0 9 * * *", "local_time": True}
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Tokyo")
    schedule = call(f"POST /campaigns/{run.campaign_id}/schedules", rule).json()

    listed, left_out = (call(f"GET /runs/{run.pk}/recipients/{n}").json() for n in (1, 2))

    assert (listed["delivery"]["state"], left_out["delivery"]) == ("pending", None)
    assert left_out["explanation"].startswith("They had unsubscribed")
    for stranger in (4, 2**70):
        assert refusal(call(f"GET /runs/{run.pk}/recipients/{stranger}")) == (404, "chat_id")
    assert "T00:00:00" in schedule["next_start_at"]
    checked = call(f"POST /campaigns/{run.campaign_id}/check").json()
    assert checked["scheduled_for"] == [schedule["next_start_at"]]


def test_a_draft_takes_example_data_and_the_new_buttons(bot, call):
    button = {"label": "Copy", "kind": "copy_text", "value": "{{ data.code }}", "style": "primary"}
    draft = {"text": "Your code", "buttons": [button]}
    made = call("POST ~/campaigns", draft | {"example_data": {"code": " 7"}}).json()["id"]

    assert call(f"PUT /campaigns/{made}", draft).status_code == 200
    campaign = Campaign.objects.get()
    assert (campaign.example_data, campaign.first_part.buttons.get().style) == (
        {"code": " 7"},
        "primary",
    )
    assert (
        refusal(call("POST ~/campaigns", draft | {"example_data": {"a": "\0"}}))[1]
        == "example_data"
    )
    assert "needs data.code" in call(f"POST /campaigns/{made}/send", key="k").text
