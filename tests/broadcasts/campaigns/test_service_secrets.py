"""What a service message says is for those with the right to read it."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps

from broadcasts.campaigns import amendments
from broadcasts.composing import versions
from broadcasts.models import ApiKey, Conversation, Delivery, WebhookCall
from broadcasts.reporting import direct_outcomes
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import caller
from tests.harness.by_hand import Hand, hear
from tests.harness.data import fresh, make_staff, set_text
from tests.harness.direct import message, published, send_all
from tests.harness.processes import ROOT
from tests.harness.webhooks import subscribed_to

CODE = "QX7Z41"
REFUSAL = f"Bad Request: inline keyboard button URL 'https://shop/?code={CODE}' is invalid"


@pytest.fixture
def codes(bot):
    """Chat 1 has got a code and quoted it. Telegram has refused chat 2's, quoting it too."""
    subscribed_to(bot, "https://shop.invalid/", ["messages"])
    campaign = published(bot, "Your code is {{ data.code }}", service=True)
    bot.telegram.fail(chat_id=2, status=400, description=REFUSAL)
    sent, refused = (
        Delivery.objects.get(direct=message(campaign, chat_id, code=CODE)) for chat_id in (1, 2)
    )
    send_all(Hand(bot))
    quoted = {"message_id": fresh(sent).message_ids[0], "text": f"Your code is {CODE}"}
    hear(bot, 1, "It does not work", reply_to_message=quoted)
    return SimpleNamespace(campaign=campaign, sent=sent, refused=refused, run=sent.run)


def pages_with_the_code(client, codes):
    pages = {
        "home": "/admin/",
        "sent": address(codes.sent),
        "refused": address(codes.refused),
        "list": address(Delivery, run=codes.run.pk),
        "run": address(codes.run),
        "days": address(codes.campaign, "direct"),
        "person": address(codes.sent.subscriber),
        "inbox": address(Conversation),
        "conversation": address(Conversation.objects.get()),
    }
    found = {name for name, page in pages.items() if CODE in client.get(page, follow=True).text}
    export = client.post(address(Delivery, "export", run=codes.run.pk), {"file_format": "csv"})
    return found | ({"export"} if CODE.encode() in export.getvalue() else set())


def test_only_managers_read_a_code(codes, login):
    for role in ("Viewer", "Support", "Sender"):
        staff = make_staff(role, permissions=["export_subscriber"])
        assert pages_with_the_code(login(staff), codes) == set(), role
    assert pages_with_the_code(login(make_staff("Manager")), codes) == {
        *("home", "sent", "refused", "person", "conversation", "export")
    }


def test_only_a_key_for_service_messages_reads_a_refusal_that_quotes_one(bot, codes):
    routes = [
        f"GET /messages/{codes.refused.direct_id}",
        f"GET /runs/{codes.run.pk}/deliveries",
        f"GET /runs/{codes.run.pk}/recipients/2",
    ]
    for scopes, reads in ((["read", "audience"], False), (["read", "audience", "service"], True)):
        answers = list(map(caller(bot, scopes), routes))
        assert [(a.status_code, CODE in a.text) for a in answers] == [(200, reads)] * 3
    direct_outcomes.report_due(clock.now())
    bodies = list(WebhookCall.objects.values_list("body", flat=True))
    assert (len(bodies), CODE in str(bodies)) == (2, False)


@pytest.mark.any_database
def test_a_correction_does_not_show_the_code_either(bot, codes, login):
    set_text(codes.campaign, "The code is {{ data.code }}")
    correction, _ = amendments.correct(codes.run, versions.draft(codes.campaign), "k", OPERATOR)
    bot.telegram.fail(method="edit", status=400, description=REFUSAL)
    send_all(Hand(bot))

    for role, reads in (("Viewer", False), ("Manager", True)):
        client = login(make_staff(role))
        pages = [address(correction), address(correction.deliveries.get())]
        assert [CODE in client.get(page).text for page in pages] == [reads, reads]


def test_an_ordinary_direct_message_stays_readable(bot, login):
    sent = Delivery.objects.get(direct=message(published(bot), 1, order=CODE))
    send_all(Hand(bot))

    assert f"Order {CODE}" in login(make_staff("Viewer")).get(address(sent)).text


def test_an_upgrade_gives_the_right_to_the_keys_that_send_service_messages(bot):
    keys = [api_keys.create(scope, [bot], [scope], OPERATOR)[0] for scope in ("read", "service")]
    ApiKey.permissions.through.objects.filter(permission__codename="view_service").delete()
    (path,) = ROOT.glob("broadcasts/migrations/*_service_right_*.py")

    import_module(f"broadcasts.migrations.{path.stem}").let_service_keys_read(apps, None)

    assert [key.permissions.filter(codename="view_service").exists() for key in keys] == [
        False,
        True,
    ]
