import re

import pytest

from broadcasts.campaigns import send_checks
from broadcasts.composing import (
    data,
    draft_messages,
    markup,
    message_rendering,
    render_budget,
    versions,
)
from broadcasts.composing.message import Message
from subscribers import attributes
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber
from tests.harness.data import make_campaign

pytestmark = pytest.mark.any_database

LINES = "{% for line in data.lines %}{{ line.name }};{% endfor %}"


def message_of(text, *buttons):
    return Message({"": {"text": markup.normalise(text), "buttons": [[b] for b in buttons]}})


def filled(text, given=None, **person):
    reader, bot = Subscriber(chat_id=1, **person), Bot(time_zone="Asia/Tokyo")
    return message_rendering.fill(message_of(text), "", reader, bot, given).text


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ([1], "must be an object"),
        ({"a": [1, "x\0"]}, "data.a.1 holds a NUL"),
        ({"a": {"\ud800": 1}}, "data.a holds a NUL or half"),
        ({"a": float("nan")}, "data.a must be a finite number"),
        ({"a": float("-inf")}, "data.a must be a finite number"),
        ({"a": 10**30}, "at most 30 digits"),
        ({"a": {1}}, "data.a is not a JSON value"),
        ({"a": "x" * 32_000}, "32000 characters"),
        ({"a": [0] * 2000}, "2000 values"),
        (nested(101), "may have 100 levels"),
    ],
)
def test_data_that_is_not_plain_or_is_too_large_is_refused(given, problem):
    with pytest.raises(Refusal, match=problem):
        data.clean(given)


def test_data_at_the_limits_is_kept():
    for given in ({"a": "x" * 31_999}, {"a": [0] * 1999}, nested(100), {"a": [None, True, 1.5]}):
        assert data.clean(given) == given


@pytest.mark.parametrize(
    ("text", "given", "lacking"),
    [
        ("{{ data.order }} {{ data.to.city }}", {"order": None}, "data.order, data.to.city"),
        ("{{ data.a }} {{ data.b }} {{ data.c }}.", {"a": 0, "b": False, "c": ""}, ""),
        (
            "{{ data.size }} {{ data.first }} {{ data.limit }}",
            {"x": 1},
            "data.size, data.first, data.limit",
        ),
        ('{{ data.a | default: "" }} {{ data.b | default: data.c }}', {}, ""),
        ("{{ data.total | money: data.currency }}", {"total": 1}, "data.currency"),
        ("{% if data.a %}{{ data.a }}{% else %}{{ data.a }}{% endif %}", {}, ""),
        ("{% if data.a %}x{% endif %}{{ data.a }}", {}, "data.a"),
        ("{% if data.gift %}{{ data.note }}{% endif %}", {"gift": False}, ""),
        ("{% if data.gift %}{{ data.note }}{% endif %}", {"gift": True}, "data.note"),
        (
            "{% unless data.paid %}{{ data.due }}{% else %}{{ data.b }}{% endunless %}",
            {},
            "data.due",
        ),
        ("{% if username %}{{ data.a }}{% else %}{{ data.b }}{% endif %}", {}, "data.a, data.b"),
        ("{% if username and data.a %}{{ data.a.code }}{% endif %}", {}, ""),
        (
            "{% case data.k %}{% when 1 %}{{ data.a }}{% else %}{{ data.b }}{% endcase %}",
            {"k": 1},
            "data.a",
        ),
        (LINES, {}, "data.lines"),
        (LINES, {"lines": []}, ""),
        (LINES, {"lines": [{"name": "a"}, {"name": 0}, {}]}, "data.lines.2.name"),
        ("{% if data.lines %}" + LINES + "{% endif %}", {"lines": [{}]}, "data.lines.0.name"),
        ("{% for x in data.a limit: 1 %}{{ x.b }}{% endfor %}", {"a": [{"b": 1}, {}]}, ""),
        ("{% for x in data.a %}{{ x }}{% else %}none{% endfor %}", {}, ""),
        (
            "{% for x in data.a %}{% for y in x.b %}{{ y.c }}{{ x.d }}{% endfor %}{% endfor %}",
            {"a": [{"b": []}, {"b": [{}]}]},
            "data.a.1.b.0.c, data.a.1.d",
        ),
    ],
)
def test_what_the_data_lacks_is_named(text, given, lacking):
    try:
        data.require(message_of(text), "", given)
        named = ""
    except Refusal as problem:
        named = re.fullmatch("The message needs (.*), which the data lacks.", str(problem))[1]

    assert named == lacking


def test_buttons_need_data_too_and_a_value_must_have_the_right_shape():
    message = message_of(
        LINES + "{{ data.to }}",
        {"text": "{{ data.label }}", "url": "https://e.org/{{ data.id }}"},
        {"text": "Copy", "copy_text": {"text": "{{ data.code }}"}},
    )

    with pytest.raises(Refusal) as caught:
        data.require(message, "", {"lines": "tea", "to": {"city": "Oslo"}})

    assert str(caught.value) == (
        "The message needs data.label, data.id, data.code, which the data lacks. "
        "The message needs a list in data.lines. The message needs a text or a number in data.to."
    )


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        ("{{ data.a }}", {"a": "<b>{{ chat_id }}</b> &"}, "&lt;b&gt;{{ chat_id }}&lt;/b&gt; &amp;"),
        (
            '{{ data.a | default: "x" }} {{ data.b | default: "x" }}',
            {"a": 0, "b": False},
            "0 false",
        ),
        (
            "{{ data.a }} {{ data.b }} {{ data.c }}",
            {"a": 1e3, "b": 1e-7, "c": ["x", 2]},
            "1000 0.0000001 x, 2",
        ),
        ('{{ data.a.__class__ | default: "-" }}{{ data.items | default: "-" }}', {"a": "x"}, "--"),
        (
            "{{ data.size }} {{ data.a.size }} {{ data.a.last }}",
            {"size": "M", "a": [4, 5]},
            "M 2 5",
        ),
        ("{% if data.a > 90 and data.b == true %}y{% endif %}", {"a": 100, "b": True}, "y"),
        (
            "{% if data.a or data.b or data.c %}y{% else %}n{% endif %}",
            {"a": 0, "b": [], "c": ""},
            "n",
        ),
        ('{% if data.a != empty and data.a contains "vip" %}y{% endif %}', {"a": ["VIP"]}, "y"),
        (
            "{% for x in data.a %}<b>{{ forloop.index }}.{{ x }}</b>"
            "{% unless forloop.last %}, {% endunless %}{% endfor %}",
            {"a": ["<", True]},
            "<b>1.&lt;</b>, <b>2.true</b>",
        ),
        ("A\n{% for x in data.a %}\n• {{ x }}\n{% endfor %}\nB", {"a": [1, 2]}, "A\n• 1\n• 2\nB"),
        (
            "A<ul>{% for x in data.a %}<li>{{ x }}</li>{% endfor %}</ul>B",
            {"a": [1, 2]},
            "A\n• 1\n• 2\nB",
        ),
        ("{% for x in data.a %}{{ x }}\n{% endfor %}\nB", {"a": [1, 2]}, "1\n2\n\nB"),
    ],
)
def test_data_is_filled_in_as_plain_values(text, given, expected):
    assert filled(text, given) == expected


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{% for x in (1..9) %}{% endfor %}", "not understood"),
        ("{% for data in data.a %}{% endfor %}", "write a loop like"),
        ("{% for x in first_name %}{% endfor %}", "only go over a list in the data"),
        ("{% for x in data.a %}<b>{% break %}</b>{% endfor %}", "only if, unless"),
        ("{% for x in data.a %}<b>{% endfor %}</b>", "within one branch or loop"),
        ('{{ data.a | date: "dd.MM" }}', "not a date format"),
        ('{{ data.a | date: "%Q" }}', "not a date format"),
        ("{{ data.a | number: 99 }}", "0 to 10 decimals"),
        ("{% for x in data.a %}{% endfor %}{{ x }}", "no field “x”"),
    ],
)
def test_a_bad_loop_or_format_is_refused_when_it_is_written(bot, text, problem):
    with pytest.raises(Refusal, match=problem):
        versions.draft(make_campaign(bot, text))


def test_a_long_order_fits_and_loops_within_loops_are_stopped():
    order = (
        "{% for x in data.a %}{{ x.n }} × <b>{{ x.name }}</b> {{ x.price | money }}\n{% endfor %}"
    )
    cubed = "{% for x in data.a %}" * 3 + "{% endfor %}" * 3
    given = {"a": [{"n": 1, "name": "Tea", "price": 2}] * 120}

    assert filled(order, given).count("Tea") == 120
    with pytest.raises(render_budget.TooCostly):
        filled(cubed, given)
    with pytest.raises(render_budget.TooCostly):
        data.require(message_of(cubed), "", given)


@pytest.mark.parametrize(
    ("field", "value", "person", "expected"),
    [
        ("date", "2026-03-01T20:00:00Z", {}, "Mar 2, 2026"),
        (
            'date: "long"',
            "2026-03-01",
            {"language": "de", "time_zone": "America/Lima"},
            "1. März 2026",
        ),
        (
            'date: "%-d %B, %H:%M"',
            "2026-03-01T20:00Z",
            {"language": "ru", "time_zone": "Europe/Moscow"},
            "1 марта, 23:00",
        ),
        (
            'date: "datetime"',
            1772395200,
            {"language": "de-xx", "time_zone": "Europe/Berlin"},
            "01.03.2026, 21:00",
        ),
        ('date: "time"', "01.03.2026 09:30", {"language": "zh-hans"}, "09:30"),
        ("date", "2026-02-31", {}, "2026-02-31"),
        ("date", "<soon>", {}, "&lt;soon&gt;"),
        ("number", "1 234,5", {"language": "de"}, "1.234,5"),
        ("number: 0", 1234566.5, {"language": "hi"}, "12,34,567"),
        ("number: 2", 10**20 + 1, {"language": "xx"}, "100,000,000,000,000,000,001.00"),
        ('money: "eur"', 1234.505, {"language": "de"}, "1.234,51\xa0€"),
        ('money: "JPY"', "1200", {}, "¥1,200"),
        ('money: "USDT"', 5, {}, "5.00\xa0USDT"),
        ('money: "EUR"', "free", {}, "free"),
    ],
)
def test_dates_and_numbers_follow_the_reader(field, value, person, expected):
    assert filled(f"{{{{ data.x | {field} }}}}", {"x": value}, **person) == expected


def test_an_attribute_named_data_keeps_working_beside_the_data(bot):
    attributes.register(bot, ["data"])
    old = "{{ data }} {{ data.size }}"
    bot.subscribers.update(attributes={"data": "5GB"})

    assert send_checks.check(versions.draft(make_campaign(bot, old))) == []
    assert filled(old + " {{ data.n }}", {"n": 7}, attributes={"data": "5GB"}) == "5GB 3 7"


def test_a_broadcast_is_refused_by_name_unless_its_data_is_optional(bot):
    needing = versions.draft(make_campaign(bot, "<b>{{ data.order }}</b>"))

    with pytest.raises(Refusal, match="needs data.order, which only a program"):
        send_checks.check(needing)
    with pytest.raises(Refusal, match="needs data.order"):
        draft_messages.checked_text(bot, "Welcome {{ data.order }}", 4096)
    assert (
        send_checks.check(versions.draft(make_campaign(bot, '{{ data.a | default: "Hi" }}'))) == []
    )
