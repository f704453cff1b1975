"""A prepared query gives what the same query gives when Django writes it each time."""

from datetime import timedelta

import pytest
from django.db.models import F

from subscribers import clock, prepared
from subscribers.models import Subscriber
from tests.harness.at_once import at_once
from tests.harness.data import fresh, make_bot

AWKWARD = "O'Neil 100% %s <list 0> 李"


def _joined(ids, since, name, *, subscribed=True):
    people = Subscriber.objects.filter(pk__in=ids, joined_at__gte=since, subscribed=subscribed)
    return people.exclude(first_name=name).select_related("bot").order_by("pk")


def _renamed(ids, name):
    return Subscriber.objects.filter(pk__in=ids), {"first_name": name, "last_name": F("first_name")}


def _everything_in(people):
    return [[getattr(p, field.attname) for field in p._meta.fields] + [p.bot] for p in people]


def test_each_call_selects_by_its_own_values(bot):
    first, second, third = bot.subscribers.order_by("pk").values_list("pk", flat=True)
    Subscriber.objects.filter(pk=first).update(first_name=AWKWARD, attributes={"plan": "pro"})
    Subscriber.objects.filter(pk=second).update(subscribed=False)
    ready, earlier = prepared.select(_joined), clock.now() - timedelta(hours=1)

    for values, fixed, expected in [
        (([first, second, third], earlier, "Nobody"), {}, [first, third]),
        (({first, third}, earlier, AWKWARD), {}, [third]),
        (([first, second], earlier, ""), {"subscribed": False}, [second]),
        (([first], clock.now(), ""), {}, []),
        (([], earlier, ""), {}, []),
    ]:
        found = ready(*values, **fixed)
        assert [person.pk for person in found] == expected
        assert _everything_in(found) == _everything_in(_joined(*values, **fixed))


def test_threads_do_not_get_each_others_rows(db):
    ids = list(make_bot(people=4).subscribers.values_list("pk", flat=True))
    ready, earlier = prepared.select(_joined), clock.now() - timedelta(hours=1)

    def looking_for(pk):
        return lambda: {person.pk for _ in range(100) for person in ready([pk], earlier, "")}

    assert at_once(*map(looking_for, ids)) == [{pk} for pk in ids]


def test_an_update_changes_only_its_rows_and_counts_them(bot):
    first, second, third = bot.subscribers.order_by("pk")
    rename, names = prepared.update(_renamed), [first.first_name, third.first_name]

    counts = [rename([first.pk, second.pk], AWKWARD), rename([], "No"), rename([second.pk], "Bo")]

    assert counts == [2, 0, 1]
    assert [(fresh(p).first_name, p.last_name) for p in (first, second, third)] == [
        (AWKWARD, names[0]),
        ("Bo", AWKWARD),
        (names[1], ""),
    ]


def test_only_numbers_are_written_into_the_sql(bot):
    with pytest.raises(ValueError, match="format code"):
        prepared.update(_renamed)([1, "1) OR (1 = 1"], "Everyone")
    assert not bot.subscribers.filter(first_name="Everyone").exists()


def test_texts_are_parameters_and_rows_come_in_each_shape(bot):
    def named(names, others, bot_id, *, shape):
        people = Subscriber.objects.filter(first_name__in=names, bot=bot_id).order_by("pk")
        people = people.exclude(pk__in=others).annotate(since=F("joined_at"))
        return {
            "dicts": people.values("since", "bot", "attributes"),
            "tuples": people.values_list("since", "subscribed"),
            "flat": people.values_list("attributes", flat=True),
        }[shape]

    bot.subscribers.filter(chat_id=1).update(first_name=AWKWARD, attributes={"a": "b"})
    ready, third = prepared.select(named), bot.subscribers.get(chat_id=3)

    for shape in ("dicts", "tuples", "flat"):
        for others, count in [([], 2), ([third.pk], 1)]:
            values = [AWKWARD, "') OR ('' = '", third.first_name], others, bot.pk
            found = ready(*values, shape=shape)
            assert found == list(named(*values, shape=shape)) and len(found) == count


def test_saving_writes_the_named_fields_of_one_row(bot):
    person = bot.subscribers.first()
    person.first_name, person.last_name, person.attributes = AWKWARD, "Unsaved", {"a": "é"}

    prepared.save(person, ["first_name", "attributes"])

    assert (fresh(person).last_name, person.attributes) == ("", {"a": "é"})
    assert list(bot.subscribers.filter(first_name=AWKWARD)) == [person]
