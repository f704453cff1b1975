import pytest

from broadcasts.campaigns import send_checks
from broadcasts.composing import versions
from broadcasts.reporting import forecast
from subscribers.errors import Refusal
from tests.harness.data import make_campaign
from tests.harness.files import attach, photo


def check(campaign):
    return send_checks.check(versions.draft(campaign))


@pytest.mark.any_database
def test_length_is_counted_after_parsing(bot):
    assert check(make_campaign(bot, f"<b>{'&amp;' * 4096}</b>")) == []
    with pytest.raises(Refusal, match="4097 characters"):
        check(make_campaign(bot, "x" * 4097))


@pytest.mark.any_database
def test_a_caption_is_shorter(bot):
    campaign = make_campaign(bot, "x" * 1025)
    attach(campaign, photo())

    with pytest.raises(Refusal, match="allows 1024"):
        check(campaign)


def test_those_whose_values_make_it_too_long_are_counted(bot):
    (warning,) = check(make_campaign(bot, "x" * 4093 + "{{ first_name }}"))

    assert "2 of the first 3" in warning


def test_an_unknown_field_is_refused_and_a_missing_value_is_counted(bot):
    with pytest.raises(Refusal, match="no field “frist_name”"):
        check(make_campaign(bot, "{{ frist_name }}"))

    text = 'Hi {{ last_name }} {{ username | default: "you" }}'
    gap, rate = forecast.of(versions.draft(make_campaign(bot, text))).warnings
    assert gap.startswith("3 recipients have no “last_name”")
    assert "above the 30 a second" in rate


@pytest.mark.parametrize(
    ("kind", "value", "problem"),
    [
        ("url", "javascript:alert(1)", "not a full address"),
        ("web_app", "http://example.org", "https"),
        ("callback_data", "я" * 33, "64 bytes"),
        ("callback_data", "{{ chat_id }}", "cannot be personalised"),
        ("copy_text", "x" * 257, "1 to 256 characters"),
        ("copy_text", "{{ code }}", "no field “code”"),
        ("copy_text", "{{ first_name", "not closed"),
        ("url", "javascript:{{ first_name }}", "needs a full address"),
        ("url", "https://e.org/{% if source %}a{% endif %}", "no conditions"),
        ("web_app", "http://e.org/{{ chat_id }}", "https"),
    ],
)
@pytest.mark.any_database
def test_buttons_follow_telegrams_rules(bot, kind, value, problem):
    campaign = make_campaign(bot)
    campaign.first_part.buttons.create(label="Go", kind=kind, value=value)

    with pytest.raises(Refusal, match=problem):
        check(campaign)


@pytest.mark.any_database
def test_an_album_cannot_mix_photos_with_documents(bot):
    campaign = make_campaign(bot)
    attach(campaign, photo())
    attach(campaign, b"text", "document")

    with pytest.raises(Refusal, match="album"):
        check(campaign)


@pytest.mark.any_database
def test_an_album_names_the_unsubscribe_button_that_it_cannot_carry(bot):
    campaign = make_campaign(bot, unsubscribe_button=True)
    attach(campaign, photo())
    attach(campaign, photo())

    with pytest.raises(Refusal, match="unsubscribe button, or switch that off"):
        check(campaign)


@pytest.mark.parametrize("option", ["track_clicks", "unsubscribe_button"])
@pytest.mark.any_database
def test_links_to_telecast_need_its_address(bot, settings, option):
    settings.PUBLIC_URL = ""

    with pytest.raises(Refusal, match="PUBLIC_URL"):
        check(make_campaign(bot, **{option: True}))
