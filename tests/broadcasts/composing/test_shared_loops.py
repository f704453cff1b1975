"""Sharing work between a run's recipients must change nobody's message."""

import pytest

from broadcasts.composing import message_rendering, render_budget
from broadcasts.composing.message import Message
from broadcasts.composing.shared_loops import Shared
from subscribers.models import Bot, Subscriber

pytestmark = pytest.mark.any_database
DATA = {"items": [{"price": 1234.5, "at": "2030-01-01T23:30Z"}, {"price": 7, "at": "2030-01-02"}]}
PEOPLE = [
    {"language": "en"},
    {"language": "en", "first_name": "Ada", "attributes": {"vip": "yes", "x": "own"}},
    {"language": "de", "first_name": "Bo"},
    {"language": "en", "time_zone": "Asia/Shanghai"},
]


@pytest.mark.parametrize(
    ("body", "is_shared"),
    [
        ('{{ forloop.index }}. {{ i.price | money: "EUR" }} {{ i.at | date }}\r\n', True),
        ("{% for x in data.items %}{{ x.price }}{{ i.price }}{% endfor %}", True),
        ("{{ first_name }}", False),
        ("{% if vip %}{{ i.price }}{% endif %}", False),
        ('{% if tags contains "sport" %}Sport{% endif %}', False),
        ("{% if forloop.last %}{{ i.gone | default: first_name }}{% endif %}", False),
        ("{% for x in data.items %}{{ x.price }}{% endfor %}{{ x }}", False),
    ],
)
def test_each_gets_what_they_would_get_alone(body, is_shared):
    text = f"Hello {{{{ first_name }}}} {{% for i in data.items %}}{body}{{% endfor %}}."
    message, shared = Message(variants={"": {"text": text, "buttons": []}}), Shared()

    def filled(person, shared):
        meter, bot = render_budget.Meter(), Bot(time_zone="UTC")
        result = message_rendering.fill(message, "", person, bot, DATA, meter=meter, shared=shared)
        return result, meter.steps

    for fields in PEOPLE:
        person = Subscriber(chat_id=1, **fields)
        person.tag_names = frozenset(["sport"] if person.first_name else [])
        assert filled(person, shared) == filled(person, None)
    assert [bool(loop) for loop in shared.loops.values()] == [is_shared] * 3


def test_data_that_lacks_something_is_refused_for_everyone():
    message = Message(variants={"": {"text": "Hello {{ data.gone }}", "buttons": []}})
    shared, person = Shared(), Subscriber(chat_id=1)

    for _ in range(2):
        with pytest.raises(message_rendering.Unsendable, match="gone"):
            message_rendering.fill(message, "", person, Bot(), DATA, shared=shared)
