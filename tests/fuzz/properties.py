"""What must hold for any text. Each returns whether its text got as far as the last check."""

from contextlib import suppress

from broadcasts.botapi import limits
from broadcasts.botapi.simulator import markup as simulator
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.composing import lookups, markup, personalisation, render_budget, required_data
from broadcasts.composing.message import Message
from subscribers.errors import Refusal
from tests.fuzz import articles, steps, tdlib, texts

_LINKS = {"textEntityTypeTextUrl", "textEntityTypeMentionName"}


def normalise_in_linear_steps(source):
    with suppress(Refusal), steps.at_most(2000 + 60 * len(source)):
        markup.plain_text(markup.normalise.__wrapped__(source))
        return True
    return False


def markup_takes_linear_steps(dice, length=2000):
    return normalise_in_linear_steps(texts.repetitive(dice, length))


def liquid_takes_bounded_steps(dice):
    source, values = texts.liquid(dice), texts.values(dice)
    with suppress(Refusal):
        with steps.at_most(20_000 + 300 * len(source)):
            text = markup.normalise(source)
            personalisation.variables(text)
        with steps.at_most(200 * render_budget.MOST_STEPS):
            personalisation.find_gaps(text, values[lookups.DATA], required_data.Gaps())
        with steps.at_most(200 * render_budget.MOST_STEPS):
            personalisation.render(text, values)
        return True
    return False


def tdlib_reads_what_passes_as_meant(dice):
    source = texts.message(dice) if dice.random() < 0.8 else texts.scraps(dice)
    try:
        message = Message({"": {"text": markup.normalise(source), "buttons": []}})
        rendered = message.render("", texts.values(dice))
    except Refusal:
        return False
    parsed = tdlib.parse(rendered)
    assert parsed.get("text", "").strip(" \n\t") == markup.plain_text(rendered), (source, parsed)
    # Telegram drops a link or a time that it dislikes, without a word.
    kinds = [entity["type"]["@type"] for entity in parsed["entities"]]
    simulated = [entity["type"] for entity in simulator.parse(rendered).entities]
    assert kinds.count("textEntityTypeDateTime") == simulated.count("date_time"), source
    assert sum(kind in _LINKS for kind in kinds) == simulated.count("text_link"), source
    return True


def tdlib_keeps_the_addresses_that_pass(dice):
    address = texts.address(dice)
    is_kept = bool(tdlib.parse(f"{markup.link_tag(address)}x</a>")["entities"])
    assert simulator.opens_in_telegram(address) == is_kept, address
    assert is_kept or not limits.is_link(address), address
    return limits.is_link(address)


def tdlib_and_the_simulator_refuse_the_same(dice):
    source = texts.message(dice) if dice.random() < 0.5 else texts.scraps(dice)
    try:
        text = simulator.parse(source).text
    except ApiError:
        text = None
    assert text == tdlib.parse(source).get("text"), source
    return text is not None


ALL = [
    markup_takes_linear_steps,
    liquid_takes_bounded_steps,
    tdlib_reads_what_passes_as_meant,
    tdlib_keeps_the_addresses_that_pass,
    tdlib_and_the_simulator_refuse_the_same,
    articles.markup_takes_linear_steps_in_an_article,
    articles.the_simulator_reads_an_article_as_meant,
    articles.any_foreign_html_can_be_sent,
]
