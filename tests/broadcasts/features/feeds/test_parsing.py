"""Feeds as their generators really write them."""

import json
from pathlib import Path

import pytest

from broadcasts.features.feeds import dates, parser
from subscribers.errors import Refusal

pytestmark = pytest.mark.any_database

SAMPLES = Path(__file__).parents[3] / "samples/feeds"
SITE = "https://blog.example.org/"
OWN = f"<title>Own</title><link>{SITE}own</link><description>Words</description>"
PICTURE = f"{SITE}a.jpg"


def items(body, content_type="application/xml; charset=utf-8"):
    headers = {"content-type": content_type, "content-location": f"{SITE}feed"}
    return [entry.item for entry in parser.parse(body, headers).entries]


def sample(name):
    return items((SAMPLES / name).read_bytes())


def rss(inside):
    spaces = 'xmlns:media="http://search.yahoo.com/mrss/"'
    spaces += ' xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"'
    channel = f"<channel><link>{SITE}</link><item>{inside}</item></channel>"
    return f'<rss version="2.0" {spaces}>{channel}</rss>'


def item(inside):
    (only,) = items(rss(inside).encode())
    return only


def described(markup):
    return item(f"<title>A</title><description><![CDATA[{markup}]]></description>")


@pytest.mark.parametrize(
    ("name", "field", "values"),
    [
        ("bad-byte", "title", ["Ярмарка саженцев в субботу", "Пруд снова открыт"]),
        ("nested-title", "title", ["Rye loaves are back"]),
        ("nested-title", "image", ["https://bakery.example/rye.jpg"]),
        ("id-as-link", "link", ["https://files.talk.example/12.mp3"]),
        ("embed-markup", "summary", ["Watch it here. Thank you all."]),
        (
            "date",
            "date",
            [f"2026-04-{rest}:00+00:00" for rest in ("18T11:20", "07T18:45", "02T21:30")],
        ),
    ],
)
def test_the_samples(name, field, values):
    assert [each[field] for each in sample(f"{name}.xml")] == values


@pytest.mark.parametrize(
    ("codec", "declared", "served", "title"),
    [
        ("utf-8", "", "", "Сад"),
        ("utf-8-sig", "windows-1251", "", "Сад"),
        ("utf-16", "UTF-16", "", "Сад"),
        ("cp1251", "windows-1251", "utf-8", "Сад"),
        ("cp1251", "", "windows-1251", "Сад"),
        ("koi8-r", "KOI8-R", "", "Сад"),
        ("gbk", "gb2312", "", "花园"),
        ("shift_jis", "Shift_JIS", "", "にわ"),
        ("euc-kr", "euc-kr", "", "정원"),
        ("big5", "Big5", "", "花園"),
        ("cp1252", "ISO-8859-1", "", "Café’s"),
    ],
)
def test_a_broken_letter_spoils_only_itself(codec, declared, served, title):
    head = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    text = head + rss(f"<title>{title}</title><description>~~ and so on</description>")
    body = text.encode(codec).replace(b"~~", b"\xd1")
    assert items(body, f"text/xml; charset={served}")[0]["title"] == title


def test_a_feed_in_another_encoding_than_it_names_is_refused():
    with pytest.raises(Refusal, match="encoding"):
        items(rss("<title>Ярмарка саженцев в субботу</title>").encode("cp1251"))


@pytest.mark.parametrize("fault", ["", "<comments>a & b</comments><enclosure url='x'>"])
@pytest.mark.parametrize(
    "other",
    [
        "<image><url>u</url><title>No</title><link>https://no.example/</link></image>",
        "<author><title>No</title><link>https://no.example/</link></author>",
        "<shop><description>No</description><pubDate>2026-01-01</pubDate></shop>",
        "<related><item><title>No</title><guid>https://no.example/</guid></item></related>",
        "<image/><media:title>No</media:title><media:description>No</media:description>",
    ],
)
def test_what_is_nested_in_an_item_is_not_its_own(other, fault):
    for found in (item(fault + OWN + other), item(fault + other + OWN)):
        own = [found[name] for name in ("title", "link", "summary", "date")]
        assert own == ["Own", f"{SITE}own", "Words", ""]


@pytest.mark.parametrize(
    ("inside", "link"),
    [
        ("<guid>1234</guid>", SITE),
        ("<guid isPermaLink='true'>/p/1</guid>", SITE),
        (f"<guid isPermaLink='false'>{SITE}?p=1</guid>", SITE),
        (f"<guid><![CDATA[{SITE}1]]></guid>", f"{SITE}1"),
        ("<guid>1234</guid><link>/p/1?a=1&amp;b=2</link>", f"{SITE}p/1?a=1&b=2"),
    ],
)
def test_only_an_id_that_is_a_whole_address_is_a_link(inside, link):
    assert item(f"<title>A</title>{inside}")["link"] == link


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Tue, 07 Apr 2026 18:45:00 +0200", "04-07T16:45"),
        ("Tue, 07 Apr 26 18:45 EST", "04-07T23:45"),
        ("Tue, 07 Apr 2026 06:45:00 PM GMT", "04-07T18:45"),
        ("Tue, 07 Apr 2026 18:45:00 +05:30", "04-07T13:15"),
        ("Tue Apr 07 2026 18:45:00 GMT+0200 (Central European Summer Time)", "04-07T16:45"),
        ("Tuesday, April 7, 2026 - 18:45", "04-07T18:45"),
        ("mar, 07 abr 2026 18:45:00 +0000", "04-07T18:45"),
        ("2026-04-07 18:45:00.123 +0300", "04-07T15:45"),
        ("2026/4/7", "04-07T00:00"),
        ("18.04.2026 11:20", "04-18T11:20"),
        ("4/18/2026", "04-18T00:00"),
        ("1775587500", "04-07T18:45"),
        ("04/07/2026", ""),
        ("07 Apr 2026 18:45:00 IST", ""),
        ("07 Apr 2026 18:45:00 XYZT", ""),
        ("31 Feb 2026 18:45:00 GMT", ""),
        ("Thu, 01 Jan 1970 00:00:00 +0000", ""),
        ("Mon, 01 Jan 0001 00:00:00 +0000", ""),
        ("April 2026", ""),
        ("7 April", ""),
        ("2 hours ago", ""),
    ],
)
def test_a_date_is_right_or_empty(written, read):
    assert dates.read(written, "es-ES") == (read and f"2026-{read}:00+00:00")


@pytest.mark.parametrize("tag", ["iframe", "script", "noscript", "textarea", "video", "noembed"])
@pytest.mark.parametrize("form", ["<{0} src='a' />", "<{0}><p>Your <b>browser</b></p></{0}>"])
def test_no_markup_survives_an_embed(tag, form):
    assert described(f"<p>One</p>{form.format(tag)}<p><b>two</b></p>")["summary"] == "One two"


@pytest.mark.parametrize(
    "inside",
    [
        f'<enclosure url="{PICTURE}" type="image/jpeg"/>',
        f'<media:content url="{PICTURE}"><media:title>No</media:title></media:content>',
        f'<media:group><media:content url="v"/><media:thumbnail url="{PICTURE}"/></media:group>',
        f'<enclosure url="a.mp3" type="audio/mpeg"/><itunes:image href="{PICTURE}"/>',
        f"<image><url>{PICTURE}</url></image>",
        "<description>&lt;img src='t.gif' width=1>&lt;img src='data:,'>&lt;img src=a.jpg>"
        "</description>",
    ],
)
def test_an_item_has_its_picture(inside):
    assert item(f"<title>A</title>{inside}")["image"] == PICTURE


def test_json_feed():
    assert sample("microblog.json") == [
        {
            "title": "Tea <3",
            "link": "https://notes.example.org/12",
            "summary": "Doors open at 19:00.",
            "content": (
                '<p>Doors open at <b>19:00</b>.</p><img src="https://notes.example.org/tea.jpg">'
            ),
            "author": "Ada Sample",
            "date": "2026-03-03T08:30:00+00:00",
            "categories": ["Events"],
            "image": "https://notes.example.org/tea.jpg",
        }
    ]


def test_odd_values_in_a_json_feed_spoil_only_themselves():
    odd = {"id": "n-1", "title": None, "content_text": "A\0\ud800B", "tags": 1, "url": "http://["}
    feed = {"version": "https://jsonfeed.org/version/1", "items": [None, odd]}
    (only,) = items(body := json.dumps(feed).encode())
    assert (only["title"], only["link"]) == ("A B", "")
    for bad, words in ((body[:-9], "not valid JSON"), (b'{"items": []}', "not give an RSS")):
        with pytest.raises(Refusal, match=words):
            items(bad)
