"""What other programs post to a hook, and what the team then reads."""

import json
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from broadcasts.features.hooks import bodies
from broadcasts.models import Hook, Run
from tests.harness.by_hand import Hand
from tests.harness.direct import published
from tests.harness.hooks import alert_text, hooked, post
from tests.harness.posts import as_far_as_it_goes, texts_in

SAMPLES = Path(__file__).parents[3] / "samples" / "hooks"
FORM = "application/x-www-form-urlencoded"


def delivered(bot):
    """Sends the runs that wait, and gives the texts of one chat."""
    hand = Hand(bot)
    for run in Run.objects.order_by("pk"):
        as_far_as_it_goes(hand, run)
    return texts_in(bot, 1)


def alert(number, status="firing"):
    return {
        "status": status,
        "labels": {"alertname": "DiskLow", "instance": f"db{number}:9100", "job": "node"},
        "annotations": {"summary": f"db{number} is full", "description": "Free some room. " * 20},
        "generatorURL": f"http://prometheus:9090/graph?g0.expr=disk_free+%3C+{number}",
        "fingerprint": f"{number:016x}",
    }


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("flap", ["Checkout is down", "Checkout is down", "Checkout is up"]),
        ("inner-link", ["The queue is backing up graph"]),
        ("form-body", ["Mira Holt asks: Do you open on Sunday?"]),
        ("form-payload", ["lantern was released"]),
        ("key-name", ["New enquiry from Tomas Reed"]),
        ("deep-value", ["Paid: Garden plan"]),
        ("milliseconds", ["Down since 2026-06-11 09:30"]),
    ],
)
def test_a_sample_arrives(bot, name, expected):
    sample = json.loads((SAMPLES / f"{name}.json").read_text())
    path = hooked(published(bot, sample["text"]))
    for body in sample["calls"]:
        answer = Client().post(path, body, sample.get("content_type", "application/json"))
        assert answer.status_code == 201, answer.text
    assert sorted(delivered(bot)) == expected


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        (
            FORM,
            "a=1&a=2&b[]=3&c[d]=%E8%8C%B6&e=",
            {"a": ["1", "2"], "b[]": ["3"], "c[d]": "茶", "e": ""},
        ),
        (FORM + "; charset=iso-8859-1", "a=Z%FCrich", {"a": "Zürich"}),
        (FORM, '{"a": "b=c&d"}', {"a": "b=c&d"}),
        (FORM, urlencode({"payload": '{"a": [1]}', "b": "2"}), {"a": [1], "b": "2"}),
        (FORM, urlencode({"payload": "[1]"}), {"items": [1]}),
        (FORM, "payload=20+kg", {"payload": "20 kg"}),
        (FORM, "payload=20", {"payload": "20"}),
        ("application/json", '{"payload": "{}"}', {"payload": "{}"}),
        ("application/json", '{"a": "two\nlines"}', {"a": "two\nlines"}),
        ("application/json", b'\xef\xbb\xbf{"a": "caf\xe9"}', {"a": "caf\ufffd"}),
    ],
)
def test_a_body_becomes_data(bot, content_type, body, expected):
    answer = Client().generic("POST", hooked(published(bot, "News")), body, content_type)
    assert (answer.status_code, Run.objects.get().data) == (201, expected)


@pytest.mark.any_database
def test_a_multipart_form_gives_its_fields_and_the_names_of_its_files(bot):
    path = hooked(published(bot, "News"))
    for status in (201, 200):
        file = SimpleUploadedFile("plan.pdf", b"\xff" * 3_000_000)
        fields = {"Full name": "李雷", "payload": '{"event": "play"}', "file": file}
        assert Client().post(path, fields).status_code == status
    assert Run.objects.get().data == {"Full name": "李雷", "event": "play", "file": "plan.pdf"}


@pytest.mark.any_database
def test_a_body_that_cannot_be_read_is_refused_and_staff_are_told(bot):
    path = hooked(published(bot, "News"))
    for content_type, body, status, words in (
        (FORM, '{"url": "https://e.org/?a=1"', 400, "not JSON"),
        (FORM, "The disk is full", 400, "not JSON"),
        (FORM, "a=1&" * 10_001, 400, "form cannot be read"),
        ("multipart/form-data", "a=1", 400, "form cannot be read"),
        ("multipart/form-data; boundary=x", "a=1", 400, "not JSON"),
        ("application/json", "[" * 100_000, 400, "too deep"),
        ("application/json", " " * bodies.MOST_BYTES + "1", 413, "20 MB"),
    ):
        assert Client().generic("POST", path, body, content_type).status_code == status
        assert words in Hook.objects.get().problem
    assert not Run.objects.exists()


@pytest.mark.any_database
def test_the_manuals_message_tells_resolved_alerts_from_firing_ones(bot):
    """Alertmanager gives no labels of the group unless it is told to group."""
    bare = {"status": "firing", "labels": {"alertname": "Down"}, "annotations": {}}
    alerts = [alert(1), alert(2, "resolved"), bare]
    body = {"status": "firing", "groupLabels": {}, "commonLabels": {}, "alerts": alerts}
    assert post(hooked(published(bot, alert_text())), body).status_code == 201
    assert delivered(bot) == ["Alerts\nFiring: db1 is full\nResolved: db2 is full\nFiring: Down"]


@pytest.mark.any_database
def test_a_storm_of_alerts_arrives_as_one_message(bot):
    body = json.dumps({"status": "firing", "alerts": [alert(n) for n in range(5000)]})
    assert len(body) > 2 * 2**20
    assert post(hooked(published(bot, alert_text())), body).status_code == 201
    (text,) = delivered(bot)
    shown = re.findall(r"Firing: db(\d+) is full", text)
    assert len(shown) > 50 and text.endswith(f"… and {5000 - len(shown)} more")
