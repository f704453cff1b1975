"""Outside the editor too, languages are picked and shown by name."""

import json

import pytest

from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers.models import Subscriber
from tests.harness.data import add_people, fresh, make_bot
from tests.harness.forms import as_shown

pytestmark = pytest.mark.any_database


def speaking(language):
    return [{"field": "language", "operator": "is", "value": language}]


def test_on_a_subscriber_and_their_list(db, admin):
    add_people(bot := make_bot(), [1], language="ger")
    page = address(person := bot.subscribers.get())

    def save(**typed):
        return admin.post(page, as_shown(admin.get(page)) | typed)

    assert save(first_name="Greta").status_code == 302
    assert "Did you mean fr?" in save(language="fre").text
    assert fresh(person).language == "ger"
    save(language="de-at")

    listed = admin.get(address(Subscriber, language="de")).text
    assert '<option value="de" selected>German<' in listed and ">Austrian German</td>" in listed


def test_in_a_segment(db, admin):
    bot = make_bot()
    for chat_id, language in enumerate(["de", "de-at", "de-at", "fr", ""], start=1):
        add_people(bot, [chat_id], language=language)
    page = address(segment := bot.segments.create(name="Old", conditions=speaking("GER")))

    def save(language):
        typed = {"conditions": json.dumps(speaking(language))}
        return admin.post(page, as_shown(admin.get(page)) | typed)

    options = admin.get(page).context["choices"]["fields"]["language"]["options"]
    assert options[:3] == [
        ("de", "German (3)"),
        ("de-at", "Austrian German (2)"),
        ("fr", "French (1)"),
    ]
    assert {("GER", "GER"), ("es", "Spanish")} <= set(options)
    assert save("GER").status_code == 302
    assert "Did you mean fr?" in save("fre").text
    save("de")
    assert audience_wording.rule(bot, fresh(segment).rule) == "Language is “German”"
