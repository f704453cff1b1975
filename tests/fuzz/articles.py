"""Texts of articles, and what must hold for any of them."""

import re
from contextlib import suppress

from broadcasts.botapi.simulator import articles as simulator
from broadcasts.composing import lookups, markup
from broadcasts.composing.articles import layout, normal_form, ordinary
from broadcasts.composing.liquid_syntax import PIECE
from broadcasts.composing.message import Message
from subscribers.errors import Refusal
from tests.fuzz import steps, texts

PAIRS = [
    *((f"<{name}>", f"</{name}>") for name in ["h2", "aside", "cite", "sup", "blockquote"]),
    ("<ul><li>", "</li><li>x</ul>"),
    ('<ol start="3" type=a>{% for z in data.a limit: 2 %}<li>', "</li>{% endfor %}</ol>"),
    ("<table><thead><tr><th colspan=2>", "<td></thead><tr><td>y</table>"),
    ("<details open><summary>s</summary>", "</details>"),
    ('<figure><img src="https://e.org/a.png"/><figcaption>', "</figcaption></figure>"),
    ('<a name="top">', "</a>"),
    ('<a href="mailto:a@e.org">', "</a>"),
    ("{% if x %}", "<hr>{% endif %}"),
    ('<video src="https://e.org/{v}.mp4">', "</video>"),
]
SCRAPS = [*(tag for pair in PAIRS for tag in pair), "<td>", "<tr>", "<li>", "{{ x | formatted }}"]


def article(dice, depth=0):
    pieces = []
    for _ in range(dice.randint(1, 3)):
        if depth > 2 or dice.random() < 0.5:
            pieces.append(texts.message(dice, dice.choice([3, 4, 4])))
        else:
            opening, closing = dice.choice(PAIRS)
            pieces += [opening, article(dice, depth + 1), closing]
    return "".join(pieces)


def scraps(dice, most=8):
    return "".join(
        dice.choice(dice.choice([SCRAPS, texts.SCRAPS])) for _ in range(dice.randint(0, most))
    )


def repetitive(dice, length):
    motifs = [(scraps(dice, 3) if dice.random() < 0.5 else article(dice, 2)) or "x" for _ in "ab"]
    return "".join(motif * (length // 2 // len(motif.encode())) for motif in motifs)


def markup_takes_linear_steps_in_an_article(dice):
    source = repetitive(dice, 2000)
    with suppress(Refusal), steps.at_most(2000 + 100 * len(source)):
        normal = normal_form.normalise.__wrapped__(source)
        layout.of.__wrapped__(re.sub(PIECE, "", normal))
        return True
    return False


def _received(text, values):
    """The words that were meant and those that arrive, or None if Telecast refuses the text."""
    message = Message({"": {"text": text, "buttons": []}}, article=True)
    try:
        filled = message.render("", values)
    except Refusal:
        return None
    received = simulator.made(None, message.kind.send_call(filled, [])[1])["text"]
    return [sorted("".join(words.split())) for words in (markup.plain_text(filled), received)]


def the_simulator_reads_an_article_as_meant(dice):
    source = article(dice) if dice.random() < 0.8 else scraps(dice)
    try:
        normal = normal_form.normalise(source)
    except Refusal:
        return False
    assert normal_form.normalise(normal) == normal, source
    ordinary.text_of(normal)
    if words := _received(normal, texts.values(dice)):
        assert words[0] == words[1], source
    return bool(words)


def any_foreign_html_can_be_sent(dice):
    source = article(dice) + scraps(dice) if dice.random() < 0.8 else scraps(dice, 2)
    words = _received("{{ data.x | formatted }}", {lookups.DATA: {"x": source}})
    assert not words or words[0] == words[1], source
    return bool(words)
