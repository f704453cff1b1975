import pytest

from broadcasts.botapi.simulator import markup as telegram
from broadcasts.campaigns import send_checks
from broadcasts.composing import links, markup, personalisation, versions
from subscribers import attributes
from subscribers.errors import Refusal
from tests.harness.data import make_campaign, outcomes, send, settled

pytestmark = pytest.mark.any_database


def linked(count, length):
    return " ".join(f'<a href="https://e.org/{"p" * length}/{n}">w</a>' for n in range(count))


def give(bot, name, *values):
    attributes.register(bot, [name])
    for chat_id, value in enumerate(values, 1):
        bot.subscribers.filter(chat_id=chat_id).update(attributes={name: value})


def test_a_time_is_refused_unless_telegram_keeps_it():
    def tag(seconds):
        return f'<tg-time unix="{seconds}" format="t">then</tg-time>'

    assert telegram.parse(markup.normalise(tag(2**31 - 1))).entities[0]["unix_time"] == 2**31 - 1
    assert telegram.parse(tag(2**31)).entities == []
    assert telegram.parse(tag(2**32 + 5)).entities[0]["unix_time"] == 5
    for seconds in (2**31, 1_700_000_000_000, "9" * 5000):
        with pytest.raises(Refusal, match="in seconds, and before"):
            markup.normalise(tag(seconds))


@pytest.mark.parametrize(
    ("text", "tracking", "problem"),
    [
        pytest.param(linked(85, 136), False, "Telegram allows 9500", id="long"),
        pytest.param(linked(99, 1) + "x" * 3000, True, "Telegram allows 9500", id="lengthened"),
        pytest.param(linked(101, 1), False, "101 links", id="many"),
    ],
)
def test_links_that_telegram_would_not_take_are_refused(bot, text, tracking, problem):
    with pytest.raises(Refusal, match=problem):
        versions.draft(make_campaign(bot, text, track_clicks=tracking))


def test_links_are_measured_as_they_are_sent(bot, worker):
    shortened = send(bot, linked(20, 600), track_clicks=True)
    left_alone = send(bot, linked(99, 1) + "x" * 3000)

    for run in (shortened, left_alone):
        assert set(outcomes(settled(run)).values()) == {"sent"}


def test_tracking_fails_a_recipient_whose_text_it_makes_too_long():
    text = linked(99, 1) + "x" * 3000
    link_ids = {address: n for n, address in enumerate(markup.addresses(text))}

    with pytest.raises(Refusal, match="Telegram allows 9500"):
        links.Detours(link_ids, 1).in_text(text, text, text)


@pytest.mark.parametrize("option", ["track_clicks", "unsubscribe_button"])
def test_a_public_url_that_telegram_refuses_is_named(bot, settings, option):
    campaign = make_campaign(bot, **{option: True})
    campaign.first_part.buttons.create(label="Open", value="https://example.org")
    version = versions.draft(campaign)
    settings.PUBLIC_URL = "http://localhost:8170"

    assert not telegram.opens_in_telegram(settings.PUBLIC_URL)
    with pytest.raises(Refusal, match="PUBLIC_URL, which is http://localhost:8170"):
        send_checks.check(version)


def test_a_field_can_be_a_host_and_each_address_is_checked(bot, worker):
    give(bot, "shop", "shop.example.org", "магазин.рф:8443", "localhost")
    campaign = make_campaign(bot, '<a href="https://{{ shop }}/offer">Offer</a>')
    assert "fail for 1 of the first 3" in send_checks.check(versions.draft(campaign))[0]

    run = settled(send(bot, campaign.first_part.text))

    assert {m["chat_id"]: m["entities"][0]["url"] for m in bot.telegram.received()} == {
        1: "https://shop.example.org/offer",
        2: "https://магазин.рф:8443/offer",
    }
    assert outcomes(run)[3].startswith("failed")


def test_a_value_stays_in_its_part_of_an_address():
    text = markup.normalise('<a href="https://{{ x }}.e.org/{{ x }}">a</a>')

    assert "//a.b:%2F%40.e.org/a.b%3A%2F%40" in personalisation.render(text, {"x": "a.b:/@"})
