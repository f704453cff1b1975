"""A message reads any value of its data, and goes out even if a link there is of no use."""

import pytest

from broadcasts.composing import (
    data,
    data_truncation,
    examples,
    links,
    markup,
    message_rendering,
    versions,
)
from broadcasts.composing.message import Message
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber
from tests.harness import direct as directly
from tests.harness.by_hand import Hand
from tests.harness.data import make_campaign

pytestmark = pytest.mark.any_database

LOOP = "{% for a in data.alerts %}\n{{ a.name }}\n{% endfor %}"


def message_of(text, *rows, **fields):
    return Message({"": {"text": markup.normalise(text), "buttons": list(rows)}}, **fields)


def filled(message, given, link_ids=None):
    """As a run sends it."""
    fitted = data.clean(data_truncation.to_fit(message, given))
    data.require_for_broadcast(message, fitted)
    reader = Subscriber(pk=1, chat_id=1)
    return message_rendering.fill(
        message, "", reader, Bot(time_zone="America/Lima"), fitted, link_ids
    )


def text_of(text, given):
    return filled(message_of(text), given).text


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        ("{{ data['E-mail?'] }} {{ data.a[\"k8s.io/app\"] }}",
         {"E-mail?": "x", "a": {"k8s.io/app": "y"}}, "x y"),
        ("{{ data.a[0].b }} {{ data.a[-1].b }} {{ data.a[2].b | default: 'none' }}",
         {"a": [{"b": 1}, {"b": 2}]}, "1 2 none"),
        ('{{ data[1] }} {{ data["2"] }} {{ data["f[x]"] }}', {"1": "a", "2": "b", "f[x]": "c"},
         "a b c"),
        ('{% for x in data["All lines"][0] limit: 1 %}{{ x["in"] }}{% endfor %}',
         {"All lines": [[{"in": 1}, {}]]}, "1"),
        ('{% if data["Is it urgent?"] == "yes" and data.a[0] > 9 %}!{% endif %}',
         {"Is it urgent?": "Yes", "a": [10]}, "!"),
        ('<a href="https://e.org/{{ data["Order no."] }}">x</a>', {"Order no.": "1/2"},
         '<a href="https://e.org/1%2F2">x</a>'),
        ('{% if data["Ring when 5 wait"] == 007 %}!{% endif %}', {"Ring when 5 wait": "007"}, "!"),
        ("{{ data.a[0] | default: '-' }}", {"a": "text"}, "-"),
    ],
)  # fmt: skip
def test_brackets_read_a_key_or_a_place(text, given, expected):
    assert text_of(text, given) == expected


def test_the_fields_offered_for_a_body_read_all_of_it(bot):
    keys = [
        "Full name",
        "1st",
        "",
        "a.b",
        "in",
        "你的 名字？",
        'Say "hi", it\'s “so”\xa0',
        "{a} <b>",
    ]
    keys += ["a &amp; b | c", "\\u0041", "two\nlines", "x == 1 ", "🙂", "url_encode"]
    body = {key: f"v{n}" for n, key in enumerate(keys)} | {"The lines": [{"a b": "last"}]}

    message = Message.of(versions.draft(make_campaign(bot, examples.as_fields(body))))

    assert filled(message, body).text.split() == [*(f"v{n}" for n in range(len(keys))), "last"]


def test_a_missing_key_is_named_as_it_is_written():
    with pytest.raises(Refusal, match=r'needs data\["Full name"\], data\.a\[1\]\.b, which'):
        text_of('{{ data["Full name"] }} {{ data.a[1].b }}', {"a": [{"b": 1}]})


@pytest.mark.parametrize(
    "text",
    [
        "{{ data[first_name] }}",
        '{{ ["$data"].a }}',
        '{{ ["first_name"] }}',
        "{{ data" + "[a" * 300 + "]" * 300 + " }}",
        "{% for x in data.a reversed %}{% endfor %}",
        "{% for x in data.a offset: 1 %}{% endfor %}",
        "{% for x in data.a limit: data.n %}{% endfor %}",
        "{% for x in data.a limit: 0 %}{% endfor %}",
    ],
)
def test_a_key_that_is_not_written_out_and_an_unusual_loop_are_refused(bot, text):
    with pytest.raises(Refusal, match="not understood|write a loop like"):
        versions.draft(make_campaign(bot, text))


def test_example_data_has_a_list_where_a_place_is_read():
    names = data.names(message_of('{{ data.a[0]["b c"] }} {{ data[1] }}'))
    assert examples.filled_with("x", examples.shape_of(names)) == {"a": [{"b c": "x"}], "1": "x"}


def test_a_deep_value_is_read_in_a_large_body():
    given = "found"
    for _level in range(40):
        given = {"a": [given], "unread": list(range(100))}
    assert text_of("{{ data" + ".a[0]" * 40 + " }}", given) == "found"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ data.alerts[0].name }} {{ data.alerts[2500].name }}", "n0 n2500"),
        ("{{ data.alerts.first.name }} {{ data.alerts.last.name }}", "n0 n2999"),
        ("{{ data.alerts.size }}", "3000"),
        ("{{ data.alerts.size }} {{ data.alerts[-2].name }}\n" + LOOP, "3000 n2998"),
        ("{% if data.alerts %}{{ data.alerts | size }}{% endif %}\n" + LOOP, "3000"),
        ("{{ data.hosts | last }} {{ data.hosts | first }}", "h2999 h0"),
    ],
)
def test_a_list_that_is_cut_keeps_its_size_and_its_places(text, expected):
    given = {"alerts": [{"name": f"n{n}"} for n in range(3000)]}
    given["hosts"] = [f"h{n}" for n in range(3000)]
    first, *rest = text_of(text, given).splitlines()
    assert (first, bool(rest)) == (expected, LOOP in text)


def test_a_list_in_one_place_is_cut_and_a_correction_cuts_it_again():
    group = {"alerts": [{"name": f"n{n}"} for n in range(3000)]}
    text = ("{{ data.alerts.size }}\n" + LOOP).replace("data.", "data.groups[1].")
    stored = data_truncation.to_fit(message_of(text), {"groups": [group] * 3})

    for written in (text, text.replace("{{ a.name }}", "Now firing again: {{ a.name }}")):
        size, *shown, last = text_of(written, stored).splitlines()
        assert (size, last) == ("3000", f"… and {3000 - len(shown)} more") and len(shown) > 100


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1781170200123, "2026-06-11 04:30"),
        ("1781170200123.5", "2026-06-11 04:30"),
        (1781170200123456, "2026-06-11 04:30"),
        (1781170200123456789, "2026-06-11 04:30"),
        ("2026-06-11T09:30:00.123456789Z", "2026-06-11 04:30"),
        ("202606110930", "202606110930"),
        ("0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"),  # Go's word for no time
        ("9999-12-31T23:59:59-12:00", "9999-12-31T23:59:59-12:00"),
    ],
)
def test_a_programs_time_is_read_or_shown_as_it_is(value, expected):
    assert text_of('{{ data.at | date: "%F %R" }}', {"at": value}) == expected


@pytest.mark.parametrize(
    "given",
    [
        *({"url": url} for url in ("http://prometheus:9090/g", "", None, "/d/1", "javascript:x")),
        {"other": 1},
    ],
)
def test_a_link_that_cannot_be_opened_leaves_its_words_and_no_button(bot, given):
    kept = {"text": "Help", "url": "https://e.org/help"}
    message = message_of(
        '<a href="{{ data.url }}"><b>See</b></a> <a href="https://e.org/{{ chat_id }}">me</a>',
        [{"text": "Open", "url": "{{ data.url }}"}, kept],
        [{"text": "App", "web_app": {"url": "{{ data.url }}"}}],
        utm={"utm_source": "t"},
    )
    plain = filled(message, given)
    counted = filled(message, given, {"https://e.org/{{ chat_id }}": 7})

    assert plain.text == '<b>See</b> <a href="https://e.org/1?utm_source=t">me</a>'
    assert plain.buttons == counted.buttons == [[kept | {"url": kept["url"] + "?utm_source=t"}]]
    assert counted.shown_text == plain.text
    (detour,) = markup.addresses(counted.text)
    assert links.followed(detour.split("/")[-2]).link_id == 7


def test_each_link_of_a_loop_is_judged_alone():
    text = '{% for u in data.urls %}<a href="{{ u }}">{{ forloop.index }}</a>{% endfor %}'
    given = {"urls": ["http://db", " https://e.org/a\n", ""]}
    assert text_of(text, given) == '1<a href="https://e.org/a">2</a>3'


def test_an_address_that_is_too_long_for_any_message_does_not_cost_it():
    given = {"url": "https://e.org/" + "a" * 10_000, "title": "The disk is full. " * 10 + "End"}
    assert text_of('<a href="{{ data.url }}">{{ data.title }}</a>', given) == given["title"]


def test_a_message_without_data_is_not_sent_with_a_link_missing():
    with pytest.raises(Refusal, match="not a full address"):
        filled(message_of('<a href="{{ last_name }}">Go</a>'), {})
    with pytest.raises(Refusal, match="needs data.url, which only a program"):
        filled(message_of('<a href="{{ data.url }}">Go</a>'), {})


def test_a_direct_message_follows_the_same_rules_but_its_caller_is_told_of_a_gap(bot):
    campaign = directly.published(bot, '<a href="{{ data.url }}">{{ data["a b"][0] }}</a>')
    with pytest.raises(Refusal, match="needs data.url"):
        directly.message(campaign, 1, **{"a b": ["Go"]})
    sent = directly.message(campaign, 1, url="http://shop", **{"a b": ["Go"]})
    directly.send_all(Hand(bot))
    assert (directly.outcome(sent), bot.telegram.chat(1)[0]["text"]) == ("sent", "Go")
