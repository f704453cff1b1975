"""An article's markup: what is kept, what is refused, and what Telegram is given."""

import pytest

from broadcasts.admin import message_html
from broadcasts.botapi.simulator import articles as simulator
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.composing import lookups
from broadcasts.composing.articles import ordinary
from broadcasts.composing.articles.normal_form import normalise
from broadcasts.composing.message import Message
from broadcasts.features.feeds import parser
from subscribers.errors import Refusal
from tests.harness.feeds import post, rss

pytestmark = pytest.mark.any_database


def sent(source, **values):
    message = Message({"": {"text": normalise(source), "buttons": []}}, article=True)
    return message.kind.send_call(message.render("", values), [])[1]["rich_message"]


def test_lines_become_paragraphs_and_fields_stay_text():
    texts = {
        "A\nb\n\n<b>C\n\nd</b>": "<p>A<br>b</p><p><b>C</b></p><p><b>d</b></p>",
        "<h1>\n T </h1>\n\n<p>A &hearts; b</p>": "<h1>T</h1><p>A ♥ b</p>",
        "<ol start=3 onclick=x><li><p>A<li>B<ul><li>C</ul></ol>": (
            '<ol start="3"><li>A</li><li>B<ul><li>C</li></ul></li></ol>'
        ),
        "<table><tbody><tr><td><td>{{ x }}</tbody></table>": (
            "<table><tr><td></td><td>&lt;h1&gt;a<br>b</td></tr></table>"
        ),
        "<pre> a\n\n b</pre>": "<pre> a\n\n b</pre>",
        "A<ul>{% for n in data.a %}<li>{{ n }}</li>{% endfor %}</ul>": "<p>A</p>",
        '<a href="tel:+1">A</a>': '<p><a href="tel:+1">A</a></p>',
    }

    assert {text: sent(text, x="<h1>a\nb")["html"] for text in texts} == texts
    assert sent("<h1>Telecast: مرحبا بكم في النشرة</h1>")["is_rtl"] and "is_rtl" not in sent("Hi")


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("A\n<table><tr><td><ul>", "Line 2.*<ul> cannot stand in <td>"),
        ("<ul>words</ul>", "text cannot stand directly in <ul>"),
        ("<script>x</script>", "no tag <script>"),
        ('<img src="{{ x }}">', "cannot hold a field"),
        ('<img src="tg://photo?id=file0">', "give the name of one"),
        ('<img src="absent.png">', "has no such file"),
        ('{% if x %}<img src="a.png">{% endif %}', "cannot stand in a condition"),
        ("{% if x %}<details>{% endif %}</details>", "within one branch"),
        ("<h1>{{ x | formatted }}</h1>", "formatted field cannot stand"),
        ("<h1></h1>", "empty"),
    ],
)
def test_faults_are_named(source, problem):
    with pytest.raises(Refusal, match=problem):
        sent(source)


@pytest.mark.parametrize(
    ("made", "most"),
    [
        (lambda n: f"<p>{'字' * n}</p>", 32768),
        (lambda n: f"<ul>{'<li>x</li>' * (n - 1)}</ul>", 500),
        (lambda n: f"<table><tr>{'<td>x</td>' * n}</tr></table>", 20),
        (lambda n: '<img src="https://example.org/a.png"/>' * n, 50),
        (lambda n: f"{'<blockquote>' * (n - 1)}<p>x</p>{'</blockquote>' * (n - 1)}", 16),
    ],
)
def test_telecast_and_the_simulator_keep_the_same_limits(made, most):
    assert simulator.made(None, {"rich_message": sent(made(most))})["article"]["blocks"]
    with pytest.raises(Refusal, match=str(most)):
        sent(made(most + 1))
    with pytest.raises(ApiError, match="too (many|long)"):
        simulator.made(None, {"rich_message": {"html": made(most + 1)}})


def test_an_ordinary_post_keeps_all_its_words():
    text = ordinary.text_of(
        '<h1>Title</h1><img src="a.png"><ol start="3"><li>Three</li></ol><hr>'
        "<table><tr><th>Day</th><th>Price</th></tr><tr><td>Mon</td><td>{{ x }}</td></tr></table>"
        '<details><summary>More</summary><a href="mailto:a@example.org">Write</a></details>'
    )

    assert text == (
        "<b>Title</b>\n\n3. Three\n\n———\n\nDay | Price\nMon | {{ x }}\n\n"
        "<b>More</b>\nWrite (a@example.org)"
    )


def test_a_feeds_item_goes_whole_and_brings_nothing_else():
    content = (
        '<h2>Part {{ x }}</h2><script>bad()</script><p onclick="x">See\n<a href="/a">this</a> and '
        '<a href="javascript:x">that</a>.<img src="b.png"><img src="/dot.gif" width="1"></p>'
        f"<table><tr><td><ul><li>Cell</ul></td></tr></table><p>{'long ' * 1500}end</p>"
    )
    item = parser.parse(rss([post(1, description=content)]), {}).entries[0].item

    html = sent("{{ data.item.content | formatted }}", x="no", **{lookups.DATA: {"item": item}})

    assert html["html"] == (
        '<h2>Part &#123;{ x }}</h2><p>See <a href="https://blog.example.org/a">this</a> and that.'
        '</p><img src="https://blog.example.org/posts/b.png"/>'
        f"<table><tr><td>Cell</td></tr></table><p>{'long ' * 1500}end</p>"
    )


def test_a_page_shows_only_the_messages_own_pictures_and_runs_nothing():
    shown = message_html.of(
        '<h1 onclick="x">T</h1><img src="own.png"><img src="https://example.org/a.png">'
        "<img src='/admin/logout/' onerror=x><a href=\"javascript:x\">a</a><script>x</script>",
        {"own.png": "/photo?key=1&b"},
    )

    assert shown.count("src=") == 1 and 'src="/photo?key=1&amp;b"' in shown and "<h1>" in shown
    assert not any(word in shown for word in ("onclick", "onerror", "script", "logout"))
