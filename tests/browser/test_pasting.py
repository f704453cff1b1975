"""What other programs put on the clipboard comes out as it looked there."""

import pytest
from playwright.sync_api import expect

from broadcasts.composing import markup
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_campaign, make_staff
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database

SAMPLES = ROOT / "tests/samples/paste"
# Not navigator.clipboard, which rewrites the HTML that it is given.
COPY = """(html) => {
  const fill = (event) => {
    event.clipboardData.setData("text/html", html);
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("copy", fill, { capture: true, once: true });
  document.execCommand("copy");
}"""
# The two libreoffice-* samples are what LibreOffice 7.4 offers when a whole document is copied.
# The one under review had the tracked change of 20 to 15, and a deleted paragraph.
DOCUMENTS = {
    "word.html": (
        "Dear readers, this is the <b>first</b> paragraph and it wraps in the source. 😊\n\n"
        'Second paragraph with a <a href="https://example.org/w">link</a> and “quotes”.\n\n'
        "• Apples\n   • Cox\n      • Orange Pippin\n• Pears\n\nLast paragraph.",
        [],
    ),
    "word-single-spaced.html": (
        "Sample Bookshop\n1 High Street\nLondon\n\nDear all,\nNo spacing 1\nNo spacing 2",
        [],
    ),
    "word-review.html": (
        "Newsletter\n\n<b>Spring news</b>\n\nDear readers, <b>bold</b> <i>italic</i>\xa0 and a "
        '<a href="https://shop.example/x">link</a> with a wrapped line 😊 and old smiley 🙂 '
        "Paris → Rome\n\n• Apples\n   • Green\n• Pears\n\nSteps:\n\n1. One\n   a. Sub\n2. Two\n\n"
        "<i>A quote</i>\n\nPrice 15 euros",
        ["Comments were left out"],
    ),
    "word-online.html": ("Hello\n\n1. Item 1\n2. Item 2\n3. Item 3\n   a. Nested", []),
    "libreoffice.html": (
        "Line one\nLine two <b>bold</b>\n\nPara two 😀\n• A\n"
        '• B <a href="https://shop.example/">link</a>\n\nEnd',
        [],
    ),
    "libreoffice-review.html": (
        "Price 15 euros, was <s>30</s>.\n\nOpen daily, <b>all day</b>.\n\nSee the terms¹.\n\n"
        "1 While stocks last.",
        ["Links without a full web address"],
    ),
    "libreoffice-layout.html": (
        "<b>Spring news</b>\n\nSpaced one.\n\nSpaced <b>two</b>.\n\nSample Bookshop\n"
        "1 High Street\nLondon\n\nDouble line height one\nDouble line height two\n\n"
        '• Apples\n   • Cox\n• Pears <a href="https://shop.example/">here</a>\nSteps:\n'
        "1. One\n   a. Sub\n2. Two\n\nBook | Note | Price\nDune | | 9\nEmma | Signed\nRare | 12\n\n"
        "End.",
        ["A table became lines"],
    ),
}
PAGES = {
    "article.html": (
        "<b>Spring reading 📚</b>\n\nFirst paragraph with <b>bold</b>, <i>italic</i> and a "
        '<a href="https://example.org/x?a=1&amp;b=2">link</a>. Family 👨‍👩‍👧‍👦 flag 🇩🇪.\n\n'
        "Second paragraph, which wraps in the source.\n\n<b>What is new</b>\n\nThird paragraph.\n\n"
        "• Apples\n• Pears\n   • Conference\n   • Williams\n• Relative link\n\n"
        "Between the lists.\n\n1. One\n2. Two\n\nAn aside.\n\n3. Three\n4. Four\n\n"
        "<b>Small heading</b>\n\n<blockquote>Quoted one.\n\nQuoted two.</blockquote>\n\n"
        "Last paragraph.",
        ["Links without a full web address"],
    ),
    "mail-link.html": (
        "Para one.\n\nPara two.\n\nWrite to us (shop@example.org) or call (+4930123).\n\nEnd.",
        ["Links to e-mail addresses"],
    ),
    "pictures-and-table.html": (
        "We love it 😍 so much 🎉\n\nOur shop\n\n<b>Day</b> | <b>Price</b>\nMon | 5\n\n"
        "Only 10² left. Was <s>20</s> now 10⁹⁹. Use <code>SPRING</code>.\n\n———\n\nEnd.",
        ["Pictures were left out", "A table became lines"],
    ),
    "styled-page.html": (
        "<b>Spring at the bookshop 🌸</b>\n\nBy Ann 3 March 5 min read\n\n"
        '<b>A lead paragraph with <a href="https://shop.example/a?x=1&amp;y=2#top">a link</a>, '
        "a relative one, and family 👨‍👩‍👧‍👦 🇩🇪 1️⃣.</b>\n\n"
        "Was <s>€20</s> now <b>€15</b>, <i>today only</i>.\nSecond line and 😀 smile.\n\n"
        "<b>What is new</b>\n\n• Novels\n   • Crime\n"
        '   • <a href="https://shop.example/sf"><b>Science</b> fiction</a>\n'
        "• Poetry first para\nPoetry second para\n• Maps\nand atlases\n\n"
        "3. Third\n4. Fourth\n   a. sub a\n\n<blockquote>Quote one.\n\nQuote two.</blockquote>\n\n"
        "Div paragraph one.\n\nDiv paragraph two.\n\nOpening hours\nMon–Fri 9–18\nSat 10–14\n\n"
        "Pre-line one\nPre-line two\n\n<b>Book</b> | <b>Price</b>\nDune | €9\n| €3\n\nOur shop\n\n"
        '<pre>a = {"x": {"y": 1}}\n  indented</pre>\n\n'
        "Mail us (hi@shop.example). 25 m², price 9⁹⁹, A&amp;B &lt;3. "
        '<a href="https://de.wikipedia.org/wiki/B%C3%BCcher%20(Laden)">Umlaut link</a>',
        ["Pictures", "A table", "Links to e-mail", "Links without a full web address"],
    ),
    "shop-page.html": (
        "Home Books\n\nSale (new signed), with <code>SPRING</code>.\n\n"
        'Sample Bookshop\n1 High Street\n<a href="https://shop.example/">Map</a>\n\n'
        "Mon–Fri\nSat\n\nTotal <b>€12</b>\n\nOne.\n\nTwo.\n\nRoses are red,\nviolets are blue\n\n"
        "Was <s>20</s>.\nEnd.",
        [],
    ),
}


@pytest.fixture
def page(open_as, bot):
    page = open_as(make_staff("Editor"))
    page.route("**/*.jpg", lambda route: pytest.fail("A pasted picture was fetched."))
    page.goto(address(make_campaign(bot)))
    return page


def paste(page, html=None):
    """Returns the text and the notes. Without `html`, the clipboard stays as it is."""
    if html:
        page.evaluate(COPY, html)
    page.click(".tc-rich")
    for keys in ("Control+a", "Control+v"):
        page.keyboard.press(keys)
    return page.input_value("[name=text]"), page.locator("[data-lost] li:visible").all_inner_texts()


def test_html_with_its_style_sheets(page):
    for name, (text, notes) in (DOCUMENTS | PAGES).items():
        written, shown = paste(page, (SAMPLES / name).read_text())
        assert written == text == markup.normalise(text), name
        assert len(shown) == len(notes) and all(map(str.startswith, shown, notes)), name


def test_pages_that_are_copied_in_the_browser(page):
    texts = {(SAMPLES / name).read_text(): text for name, (text, _notes) in PAGES.items()} | {
        '<p style="display: grid"><span>Hours</span><b>Mon</b></p>': "Hours\n<b>Mon</b>",
        '<p><span style="float: left">O</span>n <b>t</b><i>op</i></p>': "On <b>t</b><i>op</i>",
        '<p><a href="mailto:a%40b.example">a@b.example</a></p>': "a@b.example",
    }
    source = page.context.new_page()
    source.route("**/*.jpg", lambda route: route.fulfill(body=""))
    for html, text in texts.items():
        source.set_content(html)
        for keys in ("Control+a", "Control+c"):
            source.keyboard.press(keys)
        assert paste(page)[0] == text


def test_marks_of_a_review_in_other_forms(page):
    texts = {
        "<style>span.msoIns {text-decoration:underline; color:teal}</style><p>A "
        '<span class=msoIns><ins cite="mailto:Ann"><b>new</b></ins></span></p>': "A <b>new</b>",
        '<p>A</p><p><del cite="mailto:Ann">Gone</del></p><p>B</p>': "A\n\nB",
        "<p>A <a style='mso-comment-reference:A_1'>word</a><span style='mso-special-character:\n"
        "comment'>&nbsp;</span>.</p><div style='mso-element:\ncomment'>No</div>": "A word.",
        "<p style='mso-list:l0 level1'><span class=msoDel>Gone</span></p><p>Next</p>": "Next",
        "<p>A<span style='mso-hide:all'> secret</span></p>": "A",
        '<p>At <span class="TrackChangeTextDeletion"><span>20</span></span><span '
        'class="TrackChangeTextInsertion" style="text-decoration:underline">15</span></p>': "At 15",
    }

    assert {html: paste(page, html)[0] for html in texts} == texts


def test_colours_and_the_editors_own_copy(page):
    for colour, notes in {"red": 1, "#000": 0}.items():
        text, shown = paste(page, f'<p>Plain and <span style="color: {colour}">{colour}</span></p>')
        assert (text, len(shown)) == (f"Plain and {colour}", notes)

    # The editor's own copy comes back whole, and so does code that only looks like a field.
    written, _notes = paste(page, "<p>{{<b>a}} b</b></p><blockquote>{{ first_name }}</blockquote>")
    assert markup.plain_text(markup.normalise(written)) == "{{a}} b\n\n{{ first_name }}"
    for keys in ("Control+a", "Control+x", "Control+v"):
        page.keyboard.press(keys)
    expect(page.locator("[name=text]")).to_have_value(written)
