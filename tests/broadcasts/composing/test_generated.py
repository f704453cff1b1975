import random

import pytest

from tests.fuzz import articles, properties

pytestmark = pytest.mark.any_database


@pytest.mark.parametrize(
    ("check", "times"),
    [
        (properties.markup_takes_linear_steps, 200),
        (properties.liquid_takes_bounded_steps, 30),
        (properties.tdlib_reads_what_passes_as_meant, 500),
        (properties.tdlib_keeps_the_addresses_that_pass, 1000),
        (properties.tdlib_and_the_simulator_refuse_the_same, 500),
        (articles.markup_takes_linear_steps_in_an_article, 100),
        (articles.the_simulator_reads_an_article_as_meant, 400),
        (articles.any_foreign_html_can_be_sent, 200),
    ],
)
def test_generated_texts(check, times):
    accepted = sum(check(random.Random(seed)) for seed in range(times))

    assert times / 10 < accepted < times, "both what passes and what is refused must be tried"


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("<ul><li>" * 2000 + "x" + "</ul>" * 2000, id="lists"),
        pytest.param("<b ' x=\"" + "{{a}}" * 24 + "'>x</b>", id="attribute"),
        pytest.param("<p>x" * 1300, id="paragraphs"),
        pytest.param("<div>" * 1000 + "{% if x %}{% endif %}" * 300, id="conditions"),
    ],
)
def test_markup_that_invites_rereading(source):
    properties.normalise_in_linear_steps(source)
