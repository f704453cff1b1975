"""The rich-text editor: what is typed or stored comes out as it was meant."""

import random
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from broadcasts.composing import markup, personalisation
from broadcasts.runtime.admin_urls import address
from subscribers import attributes
from subscribers.errors import Refusal
from tests.fuzz import texts
from tests.harness.data import make_campaign, make_staff

pytestmark = pytest.mark.any_database

REWRITE = """async (texts) => {
  const { Unreadable, read } = await import("/static/telecast/editor/reading.js");
  const { write } = await import("/static/telecast/editor/writing.js");
  return texts.map((text) => {
    try {
      return write(read(text));
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
    }
  });
}"""
STORED = [
    "<b>b</b> <i>i</i> <u>u</u> <s>s</s> <tg-spoiler>x</tg-spoiler> <code>1 &lt; 2</code>",
    "Before\n\n<blockquote>q\n\nr</blockquote>\n\n\nafter<blockquote expandable>s</blockquote>t",
    '<pre><code class="language-c++">if (a) {\n\tb();\n}</code></pre>\n<pre>  x</pre>',
    '<b>Two\nlines, <a href="https://e.org/?a=1&amp;b={{ x | default: "y" }}">a link</a></b>',
    '<tg-emoji emoji-id="5">👍</tg-emoji> <tg-time unix="7" format="r">soon</tg-time>',
    "{% if x < 3 %}<b>{{ x|default:'a' }}</b>{% else %}{{ y | upcase }}{% endif %} &#123;{ x }}",
    "　　缩进  and\xa0spaces\n   • kept",
]


def settle_focus(page):
    """ProseMirror puts its selection back 20 ms after it gets the focus. Timers fire in order."""
    page.evaluate("new Promise((resolve) => setTimeout(resolve, 30))")


def as_read(text):
    people = [{"x": 1}, {"x": 7, "y": "e.org"}]
    return [markup.plain_text(personalisation.render(text, values)) for values in people]


def test_an_edit_changes_nothing_else(open_as, bot):
    generated = set()
    for seed in range(1000):
        with suppress(Refusal):
            generated.add(markup.normalise(texts.message(random.Random(seed))))
    generated = sorted(generated)
    campaign, page = make_campaign(bot, "\n".join(STORED)), open_as(make_staff("Editor"))
    page.goto(address(campaign))

    page.click(".tc-rich")
    settle_focus(page)
    page.keyboard.press("Control+End")
    page.keyboard.type("!")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.get_by_text("Saved.")).to_be_visible()
    assert campaign.first_part.text == "\n".join(STORED) + "!"
    # What the editor cannot hold, such as a quote within a quote, opens as HTML.
    rewritten = dict(zip(generated, page.evaluate(REWRITE, generated), strict=True))
    held = {old: new for old, new in rewritten.items() if new is not None}
    assert len(held) > len(generated) * 0.8
    for old, new in held.items():
        assert as_read(markup.normalise(new)) == as_read(old), old


def test_liquid_of_any_kind_is_kept(open_as, bot):
    """Also what the server does not know, which is saved as a draft."""
    typed = [
        '{{ data.order.id }} {{ data.items[0].name | default: "a & b" }} {{- data.x -}}',
        "{% for item in data.items limit: 3 %}• {{ item.name }}: {{ item.price | times: 2 }}",
        "{% if forloop.index < 2 and item.n >= 1 %}!{% endif %}{% else %}none{% endfor %}",
        "{% assign n = 'x' %}{% for i in (1..3) %}{{ i }}{% endfor %}{% raw %}{{ a }}{% endraw %}",
    ]
    stored = "{% if points\n  < 3 %}<b>few</b>{% endif %} {{\nfirst_name }}"
    campaign, page = make_campaign(bot, ""), open_as(make_staff("Editor"))
    campaign.first_part.translations.create(language="de", text=stored)
    page.goto(address(campaign))

    for text in ("\n".join(typed), "!"):
        for editor, keys in zip(page.locator(".tc-editor").all(), (text, "!"), strict=True):
            editor.locator(".tc-rich").focus()
            settle_focus(page)
            page.keyboard.press("Control+End")
            page.keyboard.type(keys)
        with page.expect_navigation():
            page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator(".tc-rich").first).to_contain_text("{% for item in data.items limit: 3 %}")
    assert campaign.first_part.text == "\n".join(typed) + "!"
    assert campaign.first_part.translations.get().text == stored + "!!"


def test_links_fields_and_html(open_as, bot):
    attributes.register(bot, ["city"])
    page = open_as(make_staff("Editor"))
    page.goto(address(make_campaign(bot, 'Visit <a href="https://example.org/old">our shop</a>')))
    text, keyboard = page.locator("[name=text]"), page.keyboard

    page.click(".tc-rich a")
    page.click("[data-format=link]")
    link = page.get_by_label("The link’s address")
    expect(link).to_have_value("https://example.org/old")
    link.fill("mailto:shop@example.org")
    keyboard.press("Enter")
    expect(page.get_by_text("Telegram links only to a web address")).to_be_visible()
    link.fill("example.org/new")
    keyboard.press("Enter")
    start = 'Visit <a href="https://example.org/new">our shop</a>'
    expect(text).to_have_value(start)

    settle_focus(page)
    keyboard.press("End")
    keyboard.type(" in ")
    page.select_option("[data-insert]", label="city")
    page.click(".tc-chip")
    page.get_by_label("For people who have no value").fill("your town")
    keyboard.press("Enter")
    keyboard.type(", {{ first_name }}")
    expect(page.locator(".tc-chip")).to_have_text(["city or “your town”", "First name"])
    expect(text).to_have_value(start + ' in {{ city | default: "your town" }}, {{ first_name }}')
    expect(page.locator("#preview .tc-text")).to_have_text("Visit our shop in your town, Bo")

    page.click("[data-source]")
    text.fill("<b>Open")
    page.click("[data-source]")
    expect(page.locator("[data-only-source]")).to_contain_text("never closed")
    text.fill("<h1>Title</h1><p>Text")
    page.click("[data-source]")
    expect(page.locator(".tc-rich b")).to_have_text("Title")

    # A second editor on the page has its own text, and the first one's fields.
    page.get_by_role("button", name="Add a translation").click()
    page.locator(".tc-rich").last.click()
    page.locator("[data-format=quote]").last.click()
    page.locator("[data-insert]").last.select_option(label="city")
    second = page.locator("[name=translations-0-text]")
    expect(second).to_have_value("<blockquote>{{ city }}</blockquote>")
    expect(text).to_have_value("<b>Title</b>\n\nText")
