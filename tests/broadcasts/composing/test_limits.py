import pytest

from broadcasts.campaigns import send_checks
from broadcasts.composing import markup, personalisation, versions
from subscribers.errors import Refusal
from tests.fuzz import steps
from tests.harness.data import add_people, make_campaign, outcomes, send, settled

pytestmark = pytest.mark.any_database


def repeating(field, value):
    when = "{% case " + field + " %}{% when " + ", ".join([f'"{value}"'] * 10) + " %}"
    return "Hi" + when * 6 + "{% endcase %}" * 6


@pytest.mark.parametrize("name", ["Costly", "1"])
def test_a_recipient_who_costs_too_much_fails_alone(bot, worker, name):
    bot.subscribers.filter(chat_id=1).update(first_name=name)
    text = repeating("first_name", name)

    (warning,) = send_checks.check(versions.draft(make_campaign(bot, text)))
    run = settled(send(bot, text))

    assert "1 of the first 3" in warning and "2000 steps" in warning
    assert outcomes(run)[1].startswith("failed")
    assert bot.telegram.texts() == {2: "Hi", 3: "Hi"}


def test_what_costs_too_much_for_anyone_is_refused(bot):
    with pytest.raises(Refusal, match="2000 steps"):
        versions.draft(make_campaign(bot, repeating('"a"', "a")))


def test_filters_pay_for_what_they_are_given():
    text = '{{ x | split: "" | upcase | split: "" | upcase | split: "" | size }}'

    assert personalisation.render(text, {"x": "a"}) == "25"
    with pytest.raises(Refusal, match="2000 steps"):
        personalisation.render(text, {"x": "a" * 4096})


def test_a_costly_message_is_tried_on_fewer_people(bot):
    add_people(bot, range(10, 300))
    version = versions.draft(make_campaign(bot, "Hi" + "{{ chat_id }}" * 900))

    with steps.at_most(5_000_000):
        assert send_checks.check(version) == []


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        pytest.param("<b>" * 101, "nested more than 100 deep", id="formats"),
        pytest.param("<ul><li>" * 2000, "far longer", id="indents"),
        pytest.param("{% if a" + " or a" * 300 + " %}", "longer than 1000", id="condition"),
        pytest.param("{{ " + "(" * 990 + " }}", "not understood", id="brackets"),
    ],
)
def test_one_text_past_a_limit(source, problem):
    with pytest.raises(Refusal, match=problem):
        personalisation.render(markup.normalise(source), {})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        pytest.param("<p>x" * 1300, "may have 200000", id="characters"),
        pytest.param("{{ first_name }}" * 50, "may have 25000", id="code"),
        pytest.param("Hello", "may have 500000", id="buttons"),
    ],
)
def test_translations_share_their_limits(bot, text, problem):
    campaign = make_campaign(bot, text)
    for row in range(1, 9 if text == "Hello" else 1):
        campaign.first_part.buttons.create(
            label="Open", value=f"https://e.org/{'p' * 1900}", row=row
        )
    versions.draft(campaign)
    for n in range(40):
        campaign.first_part.translations.create(language=f"de-{n:03}", text=text)

    with pytest.raises(Refusal, match=problem):
        versions.draft(campaign)
