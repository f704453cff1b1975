"""A segment, on either database, and a message read an attribute alike."""

import json
import random
from datetime import date, timedelta

import pytest
import time_machine
from django.utils import timezone

from broadcasts.admin.forms.campaigns import CampaignForm
from broadcasts.composing import markup, personalisation
from broadcasts.runtime.admin_urls import address
from subscribers import attributes, segments, selection, value_queries, values
from subscribers.models import Segment
from tests.harness.data import add_people, make_bot

# An operator of a segment, the same in Liquid, the value, those that match, and those that do not.
CASES = [
    ("is", "==", "москва", ["Москва", "МОСКВА"], ["Казань", "Москва 2"]),
    ("is", "==", "İstanbul", ["istanbul", "ISTANBUL"], ["Izmir"]),
    ("is", "==", "οδός", ["ΟΔΌΣ"], ["οδοί"]),
    ("is", "==", "false", ["FALSE", "0", "No", "ЛОЖЬ"], ["TRUE", "1", "maybe"]),
    ("is", "==", "1200", ["1 200", "1,200", "1200.00"], ["1.200", "01200", "many"]),
    ("is", "==", "007", ["007"], ["7"]),
    ("is", "==", "null", ["NULL"], ["true"]),
    ("is", "==", "12345678901234567891", ["12345678901234567891"], ["12345678901234567892"]),
    ("is", "==", "2027-01-02", ["02.01.2027", "2027-01-02 10:00"], ["01.02.2027", "soon"]),
    ("is", "==", "02.01.2027 10:00", ["2027-01-02T10:00", "2027-01-02"], ["02.01.2027 11:00"]),
    ("is_not", "!=", "02.01.2027", ["2027-02-01", "soon"], ["2027-01-02"]),
    ("is_not", "!=", "5", ["6", "five"], ["5", "5,0"]),
    ("contains", "contains", "ÉC_", ["une éc_ole"], ["école"]),
    ("above", ">", "100", ["250,5", "1 200", "250.5", "3,400.50", "3.400,50"], ["12,5", "90", "x"]),
    ("above", ">", "100", ["137,50\xa0€", "1.200 €", "$1,200.5", "200元"], ["£9", "-$200", "€"]),
    ("above", ">", "30", ["37 EUR", "USD 1,200.50", "30,5CHF"], ["9 EUR", "ABC123", "37 EURO"]),
    ("is", "==", "5 €", ["5 €"], ["5 $", "5"]),
    ("below", "<", "0.5", ["0,125", "-1\xa0200"], ["1,200", "1,2,3", "2020-01-01"]),
    ("before", "<", "2024-03-05", ["2024-03-04 23:59:00", "31.12.2023"], ["05.03.2024", "1", "?"]),
    ("after", ">", "2024-03-05", ["2024-03-06T00:00:00Z", "01.01.2025"], ["2024-03-05", "soon"]),
]


def bot_holding(texts, name="v"):
    bot = make_bot()
    attributes.register(bot, [name])
    for chat_id, text in enumerate(texts, 1):
        add_people(bot, [chat_id], attributes={name: text})
    return bot


def rule(bot, operator, value="", name="v"):
    given = {"field": "attribute", "name": name, "operator": operator, "value": value}
    return {"match": "all", "conditions": segments.clean(bot, [given])}


def held_in(bot, name="v", **audience):
    return [p.attributes[name] for p in selection.recipients(bot.pk, audience).order_by("pk")]


def shown(text, **given):
    return personalisation.render(markup.normalise(text), given)


def test_segments_and_messages_agree(db):
    for operator, in_liquid, value, matching, others in CASES:
        bot = bot_holding(matching + others)
        rules = [rule(bot, operator, value)]
        text = f'{{% if v {in_liquid} "{value}" %}}in{{% else %}}out{{% endif %}}'

        assert held_in(bot, segments=rules) == matching
        assert held_in(bot, excluded_segments=rules) == others
        assert [v for v in matching + others if shown(text, v=v) == "in"] == matching


def test_the_database_reads_generated_texts_as_python_does(db):
    dice = random.Random(1)
    pieces = ["1", "0", "12", "200", "2024", "03", ",", ".", " ", "\xa0", "'", "-", "\n", "٣", "€"]
    texts = {"".join(dice.choices(pieces, k=dice.randint(1, 5))) for _ in range(600)}
    texts |= {"2024-03-12", "12.03.2024 10:00", "2024-13-01", "1.200.200,12", "-€ 1 200,5"}
    text = value_queries.attribute("v")

    people = bot_holding(texts).subscribers
    names = ("number", "amount", "day")
    read = people.values_list(text, *(getattr(value_queries, name)(text) for name in names))

    assert set(read) == {(t, *(getattr(values, name)(t) for name in names)) for t in texts}
    assert sum(number is not None for _text, number, _amount, _day in read) > 40


@pytest.mark.parametrize("name", ["город", "积分"])
def test_a_name_in_any_script_is_found_however_it_was_stored(db, name):
    bot = bot_holding(["Казань", "Омск"], name)  # as an import writes it
    bot.subscribers.create(chat_id=3, attributes={name: "казань"})  # as a form does

    assert held_in(bot, name, excluded_segments=[rule(bot, "is", "Казань", name)]) == ["Омск"]


def test_days_around_today(db):
    today = timezone.localdate()
    days = [(today + timedelta(days=n)).isoformat() for n in (-4, -3, 0, 3, 4)]
    birthday = f"{today:%d.%m}.1996"
    bot = bot_holding([*days, birthday])

    assert held_in(bot, segments=[rule(bot, "within", 3)]) == days[1:3]
    assert held_in(bot, segments=[rule(bot, "within_next", 3)]) == days[2:4]
    assert held_in(bot, segments=[rule(bot, "anniversary")]) == [days[2], birthday]


@time_machine.travel("2027-01-01 20:00 +0000")
def test_today_is_the_bots_day(db):
    days = ["2027-01-02", "02.01.2027 09:00", "2027-01-01", "2026-01-02", "Today"]
    bot = bot_holding(days)
    type(bot).objects.update(time_zone="Asia/Tokyo")
    bot.subscribers.update(joined_at="2027-01-01 14:59Z")
    bot.subscribers.filter(chat_id=3).update(joined_at="2027-01-01 15:00Z")
    joined = segments.clean(bot, [{"field": "joined", "operator": "today"}])

    assert held_in(bot, segments=[rule(bot, "today")]) == days[:2]
    assert held_in(bot, excluded_segments=[rule(bot, "today")]) == days[2:]
    assert held_in(bot, segments=[rule(bot, "is", "today")]) == [*days[:2], "Today"]
    assert held_in(bot, segments=[rule(bot, "is_not", "今天")]) == days[2:]
    assert held_in(bot, segments=[{"match": "all", "conditions": joined}]) == [days[2]]


@pytest.mark.any_database
@pytest.mark.parametrize(("today", "count"), [(date(2027, 2, 28), 1), (date(2028, 2, 28), 0)])
def test_a_leap_day_has_its_anniversary_every_year(db, today, count):
    bot = bot_holding(["2000-02-29"])

    with time_machine.travel(today):
        assert len(held_in(bot, segments=[rule(bot, "anniversary")])) == count


def test_a_segments_page_counts_what_it_cannot_compare_and_agrees_with_its_list(admin):
    bot = bot_holding(["5", "<lots>", "n/a", ""])
    add_people(bot, [9], attributes={"v": "7"}, subscribed=False)
    conditions = rule(bot, "above", "1,5")["conditions"]
    segment = bot.segments.create(name="Some", conditions=conditions)

    form = {"match": "all", "conditions": json.dumps(conditions)}
    preview = admin.post(address(Segment, "preview", bot=bot.pk), form).text
    members = admin.get(address(segment)).context["tools"][0].address

    assert "in it now: 1<" in preview
    assert "2 active subscribers have" in preview and "&lt;lots&gt;" in preview
    assert admin.get(members).context["cl"].result_count == 1


def test_a_search_ignores_case_in_any_script(db):
    bot = make_bot()
    add_people(bot, [1], first_name="ИВАН", source="Плакат")
    source = [{"field": "source", "operator": "is", "value": "плакат"}]

    assert selection.selected({"search": "иВан"}).count() == 1
    assert (
        selection.selected(
            {"bot": bot.pk, "segment": {"match": "all", "conditions": source}}
        ).count()
        == 1
    )


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("text", "given", "result"),
    [
        ("{% if a > b %}over{% else %}under{% endif %}", {"a": "90", "b": "100"}, "under"),
        ("{% if a > b %}over{% else %}under{% endif %}", {"a": "1000", "b": "200"}, "over"),
        ("{% if a > b %}over{% else %}under{% endif %}", {"a": "1000"}, "under"),
        ("{% if 100 <= a %}over{% endif %}", {"a": "250,5"}, "over"),
        ("{% if a %}yes{% else %}no{% endif %}", {"a": "FALSE"}, "no"),
        ("{% if b %}b{% elsif a or b %}yes{% else %}no{% endif %}", {"a": "0"}, "no"),
        ("{% unless a %}no{% endunless %}", {"a": "false"}, "no"),
        ("{% if a == true %}yes{% endif %}", {"a": "TRUE"}, "yes"),
        ("{% if a == blank %}none{% endif %}", {"b": "1"}, "none"),
        ("{% if last_name %}{{ last_name }}{% endif %}", {"last_name": "No"}, "No"),
        ("{% case a %}{% when 'омск', 'ОМСК' %}once{% endcase %}", {"a": "Омск"}, "once"),
        ("{{ a }} {{ a | plus: b }}", {"a": "1 200", "b": "0,5"}, "1 200 1200.5"),
    ],
)
def test_conditions_and_sums(text, given, result):
    assert shown(text, **given) == result


@pytest.mark.any_database
def test_a_selection_takes_no_unknown_key_for_a_lookup():
    with pytest.raises(ValueError, match="no filter 'bot__name'"):
        selection.selected({"bot__name": "Shop"})


@pytest.mark.any_database
def test_an_empty_fallback_fills_no_gap():
    text = """{{ a | default: "" }}{{ b | default: ' ' }}{{ c | default: "you" }}"""

    assert personalisation.required_variables(text) == {"a", "b"}


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("text", "required"),
    [
        ("{% if city %}{{ city }}{% endif %}{{ data.order }}", set()),
        ("{% case a %}{% when b %}{{ a }}{{ b }}{{ c }}{% endcase %}", {"c"}),
        ("{% unless a %}{% elsif b > 1 %}{{ a }}{{ b | plus: c }}{% endunless %}", set()),
        ("{% for a in data.lines %}{{ a }}{% endfor %}{{ a | default: b }}", set()),
        ('{% if source == "city" or data.city %}{{ city }}{% endif %}', {"city"}),
        ('{{ city | append: "| default: x" }}', {"city"}),
    ],
)
def test_only_a_condition_on_the_field_itself_or_a_fallback_covers_its_gap(text, required):
    assert personalisation.required_variables(text) == required


def test_the_hours_of_an_ab_test_take_a_decimal_comma():
    field = CampaignForm.base_fields["test_hours"]

    assert (field.widget.input_type, field.clean("1,5")) == ("text", 1.5)
