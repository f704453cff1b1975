"""Each function makes one text from a seeded `random.Random`."""

from broadcasts.composing import lookups

TAGS = ["b", "strong", "i", "u", "s", "code", "pre", "blockquote", "tg-spoiler"]
BLOCKS = ["p", "div", "ul", "ol", "li", "h1"]
WORDS = [
    *("word", "Слово", "😀", " ", "  ", "\t", "\n", "\n\n", "\r\n", "<br>", "<BR/>\n"),
    *("<!-- c -->", "&", "&amp;", "&nbsp;", "&#32;", "&#10;", "&#0;", "&#x1F600;", "&#55357;"),
    *("&#55357;&#56832;", "&lt", "< ", ">", '"', "'", "{ ", "}", "%", "<me@e.org>"),
    *("{{ x }}", "{{ y | default: '<' }}", '{{ x | default: ">" }}', "{{- x | upcase -}}"),
]
SCRAPS = [
    *WORDS,
    *(f"<{end}{name}>" for name in [*TAGS, *BLOCKS] for end in ("", "/")),
    *("<", "</", "</>", "<b ", "<a href=", '<a href="https://e.org/', "</a>", "<!--", "-->"),
    *('x="', "x='", "' x=\"", "=", "/", "\\", "{", "{{", "}}", "{%", "%}", "{{a}}", "(", "|"),
    *("{% if x %}", "{% if x < 3 %}", "{% if x > 3 %}", "{% else %}", "{% endif %}", " or x"),
    *("{% if x", "{% case x %}", "{% when 1, 1 %}", "{% endcase %}", "&#xd8zz;&#xdczz;", ".x"),
]
FILTERS = [
    *("upcase", "url_encode", 'split: ""', "append: x", "prepend: y", "times: x", "first"),
    *("round: x", "truncate: x", "truncatewords: 2", "slice: x, 9", "divided_by: y", "size"),
    *("remove: y", "default: x", "last", "ceil", "minus: x", "capitalize", "abs", "strip"),
    *("date", 'date: "%A %B %T %Z"', "number", "number: 2", "money: y", 'money: "EUR"'),
]
VALUES = ["1", "0", "-3", "2.5", "1e999", "nan", "9" * 4000, "é <&> " * 600, "e.org", "a b"]


def address(dice):
    parts = [
        ["https://", "https://", "http://", "HTTP://", "tg://", "", "ftp://", "http:", "//"],
        ["", "", "", "", "", "u:p@", "é@", "a^@", "a@b@", "%41@", "%@"],
        ["e.org", "e.org", "магазин.рф", "a_b.org.", "localhost", "[::1]", "[z]", "x", "1.2.3.4"],
        ["", "", "", "", ":80", ":", ":0", ":65536", ":x"],
        ["", "/", "/a?b=1&c=2", "?q=@", "#top", "/é", "\\a"],
    ]
    return "".join(map(dice.choice, parts))


def message(dice, depth=0):
    """Well formed, so that most are accepted."""
    pieces = []
    for _ in range(dice.randint(1, 4)):
        if depth > 3 or dice.random() < 0.5:
            pieces.append(dice.choice(WORDS))
        else:
            opening, closing = _pair(dice)
            pieces += [opening, message(dice, depth + 1), closing]
    return "".join(pieces)


def _pair(dice):
    name = dice.choice(TAGS + BLOCKS * 2)
    number = dice.choice([7, 2**31 - 1, 2**31, 1_700_000_000_000, 2**63 - 1, 2**63])
    rare = [
        (f'<a href="{address(dice)}">', "</a>"),
        ('<a href="https://{{ y | default: "e.org" }}/?q={{ x }}">', "</a>"),
        ("<a href='{{ x }}' title=y>", "</a>"),
        (f'<tg-time unix="{number}" format="{dice.choice(["", "r", "wDt"])}">', "</tg-time>"),
        (f"<tg-emoji emoji-id={number}>", "</tg-emoji>"),
        ('<span class="tg-spoiler">', "</span>"),
        ('<pre><code class="language-c++">', "</code></pre>"),
        ("<blockquote expandable>", "</blockquote>"),
        ("{% if x < 3 %}", "{% else %}no{% endif %}"),
        ("{% unless y %}", "{% endunless %}"),
        ("{% for z in data.a limit: 3 %}{{ z.b }}", "{% else %}no{% endfor %}"),
        ("\n{% for z in data.a %}\n", "\n{% endfor %}\n"),
    ]
    return dice.choice(rare) if dice.random() < 0.4 else (f"<{name}>", f"</{name}>")


def scraps(dice, most=8):
    return "".join(dice.choices(SCRAPS, k=dice.randint(0, most)))


def repetitive(dice, length):
    """Work that grows faster than its input shows when a few scraps are repeated."""
    parts = []
    for _ in range(2):
        motif = (scraps(dice, 3) if dice.random() < 0.6 else message(dice, depth=3)) or "x"
        parts += [scraps(dice, 1), motif * (length // 2 // len(motif.encode()))]
    return "".join(parts) + scraps(dice, 1)


def liquid(dice, depth=0):
    if depth > 7 or dice.random() < 0.15:
        filters = "".join(f" | {name}" for name in dice.choices(FILTERS, k=dice.randint(0, 6)))
        name = dice.choice(["x", "y", "x.size", "7", "data.a", "data.a.last.b", "data.c"])
        return ("{{ " + name + filters + " }}") * dice.randint(0, 9)
    inner = liquid(dice, depth + 1)
    if dice.random() < 0.2:
        return "{% for x in data.a %}" + inner + "{% endfor %}"
    if dice.random() < 0.7:
        values = ", ".join([dice.choice(["x", "x", "y", '"1"'])] * dice.randint(1, 12))
        return "{% case x %}{% when " + values + " %}" + inner + "{% endcase %}"
    test = " or ".join(dice.choices(["x", "y contains x", "x > 2", "x == y"], k=dice.randint(1, 9)))
    return "{% if " + test + " %}" + inner + "{% else %}no{% endif %}"


def values(dice):
    given = {name: dice.choice(VALUES) for name in "xy" if dice.random() < 0.85}
    return given | {lookups.DATA: data(dice)}


def data(dice):
    plain = [*VALUES, None, True, 0, -1.5, 1e29, "0001-01-01T00:00Z", "2999-12-31 23:59-23:59"]
    item = dice.choice([dice.choice(plain), {"b": dice.choice(plain)}, [[]]])
    count = min(dice.choice([0, 1, 3, 900]), 30_000 // len(str(item)))
    return {"a": dice.choice([[item] * count] * 5 + [item]), "c": dice.choice(plain)}
