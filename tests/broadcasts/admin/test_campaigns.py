"""A campaign's page and the list of campaigns."""

import html
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from broadcasts.admin import previews
from broadcasts.campaigns import amendments
from broadcasts.composing import readers, versions
from broadcasts.composing.message import variant_among
from broadcasts.models import Approval, AuditEntry, Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import api_keys, approvals
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot
from tests.harness.data import (
    add_people,
    fresh,
    make_bot,
    make_campaign,
    make_staff,
    send,
    set_text,
    settled,
    start,
)
from tests.harness.files import attach, photo
from tests.harness.forms import as_shown, campaign_form


def buttons_on(response):
    return set(map(html.unescape, re.findall(r'class="tc-button[^>]*>([^<]+)<', response.text)))


def schedule(campaign):
    rule = Rule(ZoneInfo("UTC"), cron="0 9 * * *")
    schedules.save(made := Schedule(campaign=campaign), rule, OPERATOR)
    return made


@pytest.mark.parametrize(
    "text",
    [
        "<p>As a <strong>program</strong> wrote it</p>",
        "One\r\n<div>two</div><div><blockquote>as the first editor did</blockquote></div>",
        "\u3000\u3000你好\xa0",
        "A <b>fault\r\nin it\n",
    ],
)
def test_saving_an_untouched_page_changes_nothing(bot, admin, text):
    campaign = make_campaign(bot, text, expires_at=datetime(2100, 1, 1, 9, 30, 15, tzinfo=UTC))
    campaign.first_part.translations.create(language="ger", text=text)
    campaign.first_part.buttons.create(label=" Shop ", value="https://example.org", language="GER")
    attach(campaign, photo())
    digest = versions.digest_of(campaign)

    assert admin.post(address(campaign), as_shown(admin.get(address(campaign)))).status_code == 302

    assert (fresh(campaign).first_part.text, campaign.first_part.translations.get().text) == (
        text,
        text,
    )
    assert versions.digest_of(campaign) == digest
    assert not AuditEntry.objects.exists()


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("languages", "problem"),
    [(["ger"], "Did you mean de?"), (["de", "DE"], "two translations into German")],
)
def test_a_translation_needs_a_language_of_its_own(bot, admin, languages, problem):
    form = campaign_form("Hello") | {"translations-TOTAL_FORMS": len(languages)}
    for n, language in enumerate(languages):
        form |= {f"translations-{n}-language": language, f"translations-{n}-text": "Hallo"}

    assert problem in admin.post(address(Campaign, "add"), form).text
    assert not Campaign.objects.exists()


def test_each_language_is_shown_and_counted_for_those_who_get_it(db):
    bot, variants = make_bot(), ["", "de", "pt", "pt-br", "fr"]
    for n, language in enumerate(["de", "en", "pt-br", "pt-pt", "", "de-at", "den"], start=1):
        add_people(bot, [n], language=language, first_name=f"Of {language}")
    campaign, everyone = make_campaign(bot, "main"), bot.subscribers.all()
    for language in variants[1:]:
        campaign.first_part.translations.create(language=language, text="{{ language }}")

    shown = previews.of_version(versions.draft(campaign))

    assert [(p.subscriber and p.subscriber.chat_id, p.html) for p in shown] == [
        (2, "main"),
        (1, "de"),
        (4, "pt-pt"),
        (3, "pt-br"),
        (None, "fr"),
    ]
    for variant, counted in readers.counts(variants, everyone).items():
        sent = {each for each in everyone if variant_among(variants, each.language) == variant}
        assert set(readers.of(variant, variants, everyone)) == sent
        assert counted.total() == len(sent)


@pytest.mark.any_database
def test_a_file_from_the_api_goes_after_those_that_were_put_in_order(bot):
    campaign = make_campaign(bot)
    attach(campaign, photo())
    campaign.first_part.attachments.update(position=4)
    secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), OPERATOR)[1]
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    file = SimpleUploadedFile("new.png", photo("red"))

    client.post(f"/api/v1/campaigns/{campaign.pk}/files", {"file": file})

    assert [file.file_name for file in campaign.first_part.attachments.all()] == [
        "sample.png",
        "new.png",
    ]


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("then", "leads_to"),
    [
        ("send", "/send/"),
        ("publish", "/publish/"),
        ("duplicate", "/duplicate/"),
        ("archive", "/change/"),
    ],
)
def test_a_button_saves_the_draft_first(bot, admin, then, leads_to):
    campaign = make_campaign(bot)

    answer = admin.post(address(campaign), campaign_form("New", _then=then))

    assert leads_to in answer.url
    assert (fresh(campaign).first_part.text, campaign.archived) == ("New", then == "archive")


@pytest.mark.any_database
def test_a_draft_that_cannot_go_on_stays_on_its_page_and_says_why(bot, admin):
    Bot.objects.update(requires_approval=True)
    page = address(make_campaign(bot))

    for then in ("send", "request_approval"):
        answer = admin.post(page, campaign_form("<b>Open", _then=then), follow=True)
        assert answer.redirect_chain == [(page, 302)]
        assert "this tag is never closed" in answer.text
    assert not Approval.objects.exists()


@pytest.mark.any_database
def test_only_what_can_work_is_offered(bot, login):
    sender, sending = login(make_staff("Sender")), {"Save and send…"}
    campaign, urgent = make_campaign(bot), make_campaign(bot, urgent=True)
    assert sending <= buttons_on(sender.get(address(campaign)))
    assert not sending & buttons_on(sender.get(address(make_campaign(bot, archived=True))))

    schedule(urgent)
    set_text(urgent, "Edited")
    confirmation = address(Campaign, "send", ids=urgent.pk)
    for page in (address(urgent), confirmation, address(urgent, "publish")):
        answer = sender.get(page, follow=True)
        assert "you do not have the right to send" in answer.text
        assert not {*sending, "Send now", "Use these changes…", "Archive"} & buttons_on(answer)
    sender.post(confirmation, as_shown(sender.get(confirmation)))
    assert not Run.objects.exists()

    Bot.objects.update(requires_approval=True)
    for page in (address(campaign), address(Campaign, "add")):
        offered = buttons_on(sender.get(page))
        assert "Save and request approval" in offered and not sending & offered


def test_the_list_shows_each_state_and_last_result(bot, admin, worker):
    bot.telegram.configure(chats={3: {"state": "blocked"}})
    sent, recalled = settled(send(bot, name="sent")), settled(send(bot, name="recalled"))
    settled(amendments.recall(recalled, "key", OPERATOR)[0])
    schedule(make_campaign(bot, name="scheduled"))
    make_campaign(bot, name="draft")
    make_campaign(bot, name="archived", archived=True)
    approvals.request(make_campaign(make_bot(requires_approval=True), name="asked"), OPERATOR)

    def listed():
        with CaptureQueriesContext(connection) as queries:
            page = admin.get(address(Campaign)).text
        cells = re.findall(r'class="field-(?:name|state|last_result) .*?>(.*?)</t[dh]>', page, re.S)
        words = [re.sub("<.*?>", "", cell, flags=re.S).strip() for cell in cells]
        return {words[n]: words[n + 1 : n + 3] for n in range(0, len(words), 3)}, len(queries)

    rows, queries = listed()
    assert rows == {
        "sent": ["Sent", "2 of 3 sent"],
        "recalled": ["Recalled", "2 of 2 sent (2 recalled)"],
        "scheduled": ["Scheduled", "-"],
        "draft": ["Draft", "-"],
        "asked": ["Waiting for approval", "-"],
    }
    settled(start(sent.campaign))
    settled(send(bot))
    schedule(make_campaign(bot))
    rows, later_queries = listed()
    assert (rows["sent"], later_queries) == (["Sent", "2 of 2 sent"], queries)
