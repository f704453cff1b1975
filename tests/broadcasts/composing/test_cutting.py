import re

import pytest

from broadcasts.composing import data, data_truncation, markup, message_rendering
from broadcasts.composing.message import Message
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber

pytestmark = pytest.mark.any_database

LIST = "{{ first_name }}\n{% for a in data.alerts %}\n{{ a.text }}\n{% endfor %}"
PHOTO = [{"kind": "photo", "key": "photo:1", "path": "p", "name": "p"}]


def message(text, media=(), **translations):
    texts = {"": text, **translations}
    variants = {code: {"text": markup.normalise(t), "buttons": []} for code, t in texts.items()}
    return Message(variants, list(media))


def alerts(count, length=50, **fields):
    return {"alerts": [{"text": f"#{n}:".ljust(length, "x"), **fields} for n in range(count)]}


def as_read(written, given, language=""):
    cut = data.clean(data_truncation.to_fit(written, given))
    reader = Subscriber(chat_id=1, first_name="N" * 64, language=language)
    return message_rendering.fill(written, written.variant_for(language), reader, Bot(), cut).text


@pytest.mark.parametrize(
    ("written", "given", "least"),
    [
        (message(LIST), alerts(100), 75),
        (message(LIST, PHOTO), alerts(100), 17),
        (message(LIST), alerts(3000, unread="y" * 300), 75),
        (message(LIST), alerts(3000, length=1), 200),  # its steps run out first
        (message(LIST.replace("{{ a.text }}", '<a href="{{ a.url }}">{{ a.text }}</a>')),
         alerts(150, length=1, url="https://example.org/a"), 100),
        (message(LIST.replace("alerts", "alerts limit: 5")), alerts(3000), 5),
        (message(LIST), alerts(3, length=50_000), 1),
        (message("{{ data.hosts }}"), {"hosts": [f"#{n}:" for n in range(3000)]}, 400),
    ],
)  # fmt: skip
def test_it_is_cut_between_items_and_counts_the_rest(written, given, least):
    text = as_read(written, given)
    shown = re.findall(r"#(\d+):", text)
    (items,) = given.values()
    assert shown == [str(n) for n in range(len(shown))]
    assert len(shown) >= least
    assert text.endswith(f"\n… and {len(items) - len(shown)} more")


def test_the_longest_translation_decides_and_the_line_is_in_the_readers_language():
    written = message(LIST, de="x" * 2000 + LIST)
    english, german = (as_read(written, alerts(100), language) for language in ("en", "de"))
    assert english.count("#") == german.count("#") < 45
    assert german.endswith(f"… und {100 - german.count('#')} weitere")


def test_what_fits_stays_whole_and_a_gap_is_not_cut_away():
    given = alerts(3, unread="y")
    assert data_truncation.to_fit(message(LIST), given) == given
    given = alerts(100)
    given["alerts"][95] = {}
    with pytest.raises(Refusal, match=r"data\.alerts\.95\.text"):
        data_truncation.to_fit(message(LIST), given)


def test_any_json_can_be_kept():
    deep = {"a": [[[[[[[1]]]]]]], "nul\0": "\0\ud800x", "nan": float("nan"), "big": 10**40}
    kept = data.clean(data_truncation.to_keep(deep | alerts(5000)))
    assert (kept["nul"], kept["big"], kept["alerts"][0]["text"][:2]) == ("x", str(10**40), "#0")
