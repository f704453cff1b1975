"""Split makes a post of several parts from a text that is too long."""

import pytest

from broadcasts.campaigns import parts
from broadcasts.composing import audience_samples, markup, versions
from broadcasts.composing.message import Message
from broadcasts.team.actors import OPERATOR
from subscribers import attributes
from subscribers.errors import Refusal
from tests.harness.data import add_people, fresh, make_campaign
from tests.harness.files import attach, photo

pytestmark = pytest.mark.any_database

SENTENCE = "The ferry was late again. "


def prose(length):
    return (SENTENCE * (length // len(SENTENCE))).strip()


def split(campaign, **translations):
    """Each language's parts, which everyone must be able to get."""
    for language, text in translations.items():
        campaign.first_part.translations.create(language=language, text=text)
    parts.split(campaign.first_part, OPERATOR)
    message = Message.of(versions.draft(fresh(campaign)))
    assert audience_samples.check(message, campaign.bot.subscribers.all()) == []
    return {
        language: [part.variants[language]["text"] for part in message.posts[0]]
        for language in message.variants
    }


@pytest.mark.parametrize(
    "field",
    [
        "{{ first_name }}",
        "{{ note }}",
        '{{ last_name | default: "%s" }}' % ("x" * 200),
        '{%% if first_name == "Ada" %%}Hi{%% else %%}%s{%% endif %%}' % ("x" * 200),
    ],
    ids=["name", "attribute", "fallback", "condition"],
)
def test_it_leaves_room_for_the_longest_value(bot, field):
    attributes.register(bot, ["note"])
    add_people(bot, [9001], first_name="N" * 60, attributes={"note": "n" * 300})
    first, second = f"{field} {'a' * 2000}.", "b" * 2080 + "."

    found = split(make_campaign(bot, f"{first}\n\n{second}\n\n{prose(500)}"))

    assert found[""] == [first, f"{second}\n\n{prose(500)}"]


def test_one_long_paragraph_is_cut_between_sentences_and_keeps_its_formatting(bot):
    campaign = make_campaign(bot, f"Hello!\n\n<blockquote><i>{prose(4500)}</i></blockquote>")
    attach(campaign, photo())

    caption, rest = split(campaign)[""]

    assert caption.endswith("again.</i></blockquote>") and rest.startswith("<blockquote><i>The")
    assert markup.plain_text(f"{caption} {rest}") == f"Hello!\n\n{prose(4500)}"


@pytest.mark.parametrize("unit", ["渡轮又晚点了。", "字", "&amp;", "👩‍👩‍👧"])
def test_a_text_without_spaces_is_cut_between_whole_characters(bot, unit):
    text = unit * (5000 // len(markup.plain_text(unit)))

    found = split(make_campaign(bot, text))[""]

    assert "".join(found) == text and [piece.replace(unit, "") for piece in found] == ["", ""]


@pytest.mark.parametrize(
    "heading", ["<b>Sport</b>\n", "⚽ <b>Sport!</b>\n\n", "Sport\n\n", "Also:\n"]
)
def test_a_heading_stays_with_its_text(bot, heading):
    found = split(make_campaign(bot, f"{prose(3000)}\n\n{heading}{prose(2000)}"))

    assert found[""] == [prose(3000), heading + prose(2000)]


def test_a_long_list_is_cut_between_its_lines(bot):
    lines = [f"Book number {number}" for number in range(400)]

    assert "\n".join(split(make_campaign(bot, "\n".join(lines)))[""]).splitlines() == lines


def test_translations_are_cut_at_the_same_paragraph_or_else_between_sentences(bot):
    campaign = make_campaign(bot, f"{prose(3000)}\n\n{prose(2000)}\n\nBye.")

    found = split(campaign, de="Eins.\n\nZwei.\n\nTschüss.", zh="第一句。第二句。")

    assert found["de"] == ["Eins.", "Zwei.\n\nTschüss."]
    assert found["zh"] == ["第一句。", "第二句。"]


def test_no_part_is_empty_for_those_whom_a_condition_leaves_out(bot):
    extra = "{% if last_name %}" + prose(2000) + "{% endif %}"

    found = split(make_campaign(bot, f"{prose(3000)}\n\nSee you.\n\n{extra}"))

    assert found[""] == [prose(3000), f"See you.\n\n{extra}"]


@pytest.mark.parametrize(
    ("text", "translations", "cause"),
    [
        ("Hi. {% if last_name %}" + prose(5000) + "{% endif %}", {}, "condition"),
        (prose(5000), {"de": "Hallo"}, "German.*too short"),
    ],
    ids=["condition", "translation"],
)
def test_a_refusal_names_its_cause_and_changes_nothing(bot, text, translations, cause):
    campaign = make_campaign(bot, text)

    with pytest.raises(Refusal, match=cause):
        split(campaign, **translations)

    assert campaign.parts.get().text == text
