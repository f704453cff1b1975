import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broadcasts.botapi.simulator import markup as telegram
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.composing import markup, personalisation
from subscribers.errors import Refusal
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database
SAMPLES = json.loads((ROOT / "tests/samples/telegram-html.json").read_text())
TAGS = ["b", "i", "code", "pre", "p", "li", "ul", "blockquote", "h1"]
PIECES = [
    *(f"<{end}{tag}>" for tag in TAGS for end in ("", "/")),
    '<a href="https://e.org/?a=1&b={{ x }}">',
    "</a>",
    '<a href="{{ x }}">',
    "<br>",
    "<!-- c -->",
    "&",
    "&amp;",
    "&nbsp;",
    "&#0;",
    "&#x1F600;",
    "&#55357;",
    "<",
    ">",
    '"',
    "{",
    "}",
    "%",
    "\n",
    " ",
    "word",
    "😀",
    "<me@e.org>",
    "{{ x }}",
    "{{ x | truncate: 4 }}",
    '{{ y | default: "<" }}',
    "{% if x %}",
    "{% else %}",
    "{% endif %}",
    "<b>bold</b>",
    "{% if x %}<i>a</i>{% endif %}",
]


def shown(source, **values):
    return telegram.parse(personalisation.render(markup.normalise(source), values)).text


def test_the_simulator_parses_as_telegram_does():
    for sample in SAMPLES:
        if sample["ok"]:
            assert telegram.parse(sample["html"]).text == sample["text"]
        else:
            with pytest.raises(ApiError):
                telegram.parse(sample["html"])


def test_what_telegram_takes_as_written_keeps_its_text():
    for sample in SAMPLES:
        # Telecast decodes more entities, and refuses a link that Telegram would silently drop.
        if sample["ok"] and "&" not in sample["text"] and "/pricing" not in sample["html"]:
            assert shown(sample["html"]) == sample["text"].strip(), sample


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("one<br>two<BR/>three", "one\ntwo\nthree"),
        ("<p>one</p>\n<p>two</p>", "one\n\ntwo"),
        ("a&nbsp;b &mdash; c&hellip;", "a\xa0b — c…"),
        ("1 < 2 & 3 > 2 <3", "1 < 2 & 3 > 2 <3"),
        ("Write to <help@example.org>", "Write to <help@example.org>"),
        ("<https://example.org/?a=1&copy=2>", "<https://example.org/?a=1&copy=2>"),
        ("<ol><li>one<li>two</ol>end", "1. one\n2. two\nend"),
    ],
)
def test_what_has_one_meaning_is_mended(source, text):
    assert shown(source) == text


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("fine\n<b>open", "Line 2, at “<b>open”: this tag is never closed"),
        ("<b><i>x</b></i>", "<i> must be closed first"),
        ("<table>x</table>", "no tag <table>"),
        ('<a href="/here">x</a>', "full address"),
        ("Hi {{ first_name", "not closed"),
        ("{% for n in (1..999999999) %}x{% endfor %}", "not understood"),
        ("{% include 'x' %}", "only if, unless, case and for"),
        ("{% if x %}<b>{% endif %}x</b>", "within one branch"),
    ],
)
def test_the_rest_is_refused_at_its_place(source, problem):
    with pytest.raises(Refusal, match=problem):
        markup.normalise(source)


def test_values_stay_text():
    name = "<b>R&D {{ 7 }}"
    assert shown("Hi <i>{{ first_name }}</i>", first_name=name) == f"Hi {name}"
    assert shown('{{ first_name | default: "friend" }}') == "friend"
    assert shown("{% if points > 9 %}gold{% else %}none{% endif %}", points="10") == "gold"


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=7), st.text('<>&"{}%b/ ', max_size=6))
def test_whatever_passes_is_accepted_by_the_simulator(pieces, value):
    with suppress(Refusal):
        rendered = personalisation.render(markup.normalise("".join(pieces)), {"x": value})
        assert telegram.parse(rendered).text.strip(" \n\t") == markup.plain_text(rendered)
