"""Personalised buttons, and the counting of clicks on personalised addresses."""

import html

import pytest

from broadcasts.campaigns import amendments, send_checks
from broadcasts.composing import link_limits, links, message_rendering, versions
from broadcasts.composing.message import Message
from broadcasts.reporting import clicks, forecast
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.data import make_campaign, outcomes, settled, start

pytestmark = pytest.mark.any_database


def fill(campaign, given):
    message = Message.of(versions.draft(campaign))
    link_ids = {address: n for n, address in enumerate(links.trackable(message), 1)}
    reader = campaign.bot.subscribers.get(chat_id=1)
    return message_rendering.fill(message, "", reader, campaign.bot, given, link_ids)


def addresses(text):
    return list(map(html.unescape, link_limits.LINK_TAG.findall(text)))


def test_a_click_leads_where_the_message_led_whatever_changes_later(bot, client, worker):
    written = 'https://e.org/?a=1&n={{ last_name | default: "x" }}'
    bot.subscribers.filter(chat_id=1).update(last_name="Ö & <Co>")
    campaign = make_campaign(bot, f'<a href="{written}">Go</a>', track_clicks=True)
    campaign.first_part.buttons.create(label="For {{ last_name }}", value=written, style="success")
    campaign.first_part.buttons.create(
        label="Copy", kind="copy_text", value="{{ last_name }}!", row=2
    )
    run = settled(start(campaign))
    (got,) = bot.telegram.chat(1)
    (link,), (copy,) = got["buttons"]
    expected = "https://e.org/?a=1&n=%C3%96%20%26%20%3CCo%3E"
    bot.subscribers.update(last_name="Changed")

    assert (link["text"], link["style"]) == ("For Ö & <Co>", "success")
    assert copy == {"text": "Copy", "copy_text": {"text": "Ö & <Co>!"}}
    for detour in (got["entities"][0]["url"], link["url"]):
        assert client.get(detour)["Location"] == expected
    assert [(row.address, row.total, row.people) for row in clicks.per_link(run)] == [
        (written, 2, 1)
    ]

    ids, _address, signature = link["url"].split("/go/")[1].split(".")
    other = bot.telegram.chat(2)[0]["buttons"][0][0]["url"].split(".")[-2]
    assert client.get(f"/go/{ids}.{other}.{signature}").status_code == 404
    assert client.get(f"/go/{ids}.{signature}").status_code == 404
    run.links.all().delete()
    assert client.get(link["url"])["Location"] == expected


@pytest.mark.parametrize(
    ("written", "value", "is_counted"),
    [
        ("https://e.org/{{ data.x }}", "a", True),
        ("e.org?q={{ data.x }}", "a", True),
        ("{{ data.x }}", "https://e.org/a", False),
        ("https://{{ data.x }}/a", "e.org", False),
        ("https://e.org{{ data.x }}/a", ".example.com", False),
        ("https://{{ data.x }}.e.org/a", "shop", False),
        ("tg://resolve?domain={{ data.x }}", "a", False),
        ("https://e.org/{{ data.x }}", "a" * 1500, False),
    ],
)
def test_only_an_address_whose_host_is_written_out_is_counted(bot, written, value, is_counted):
    campaign = make_campaign(bot, f'<a href="{written}">Go</a>', track_clicks=True)
    campaign.first_part.buttons.create(label="Go", value=written)
    real = written.replace("{{ data.x }}", value)

    filled = fill(campaign, {"x": value})

    assert addresses(filled.shown_text) == [real]
    for sent in (*addresses(filled.text), filled.buttons[0][0]["url"]):
        assert links.followed(sent.split("/")[-2]).address == real if is_counted else sent == real


def test_links_in_a_loop_count_as_one_and_give_way_to_the_length_limit(bot):
    text = (
        '{% if data.no %}<a href="https://e.org/no/{{ chat_id }}">no</a>{% endif %}'
        '{% for n in data.a %}<a href="https://e.org/{{ n }}">{{ n | size }}</a>{% endfor %}'
        '<a href="https://e.org/">all</a>'
    )
    campaign = make_campaign(bot, text, track_clicks=True)

    def followed(items):
        sent = addresses(fill(campaign, {"a": items}).text)
        return [links.followed(each.split("/")[-2]) for each in sent]

    assert [(each.link_id, each.address) for each in followed(["a", "<0>"])] == [
        (3, "https://e.org/a"),
        (3, "https://e.org/%3C0%3E"),
        (1, ""),
    ]
    assert [each and each.link_id for each in followed(["a" * 100] * 50)] == [None] * 50 + [1]


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"label": " "}, "label is empty"),
        ({"code": "x" * 257}, "1 to 256 characters"),
    ],
)
def test_a_button_that_its_values_spoil_is_refused(bot, given, problem):
    campaign, good = make_campaign(bot), {"label": "a\n" * 50, "url": "e.org", "code": "1"}
    campaign.first_part.buttons.create(label="{{ data.label }}", value="{{ data.url }}")
    campaign.first_part.buttons.create(label="Copy", kind="copy_text", value="{{ data.code }}")

    assert fill(campaign, good).buttons[0][0] == {"text": "a " * 31 + "a…", "url": "e.org"}
    with pytest.raises(Refusal, match=problem):
        fill(campaign, good | given)


def test_a_buttons_gap_is_foreseen_and_fails_only_that_person(bot, worker):
    bot.subscribers.filter(chat_id=2).update(last_name="Lee")
    campaign = make_campaign(bot)
    campaign.first_part.buttons.create(label="{{ last_name }}", value="https://e.org")
    version = versions.draft(campaign)

    assert "fail for 2 of the first 3" in send_checks.check(version)[0]
    assert any("2 recipients have no “last_name”" in w for w in forecast.of(version).warnings)
    run = settled(start(campaign))
    assert [chat for chat, state in outcomes(run).items() if state == "sent"] == [2]

    campaign.first_part.buttons.update(label="{{ data.order }}")
    with pytest.raises(Refusal, match="needs data.order"):
        amendments.correct(run, versions.draft(campaign), "mend", OPERATOR)
