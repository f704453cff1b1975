"""Whether anything of one text is left in another, also in scripts that have no spaces."""

import html
import re
import unicodedata

_BARE_TAG = re.compile(r"</?[\w-]+>")


def has_trace(of: str, within: str) -> bool:
    """A doubt counts as a trace, as for a text that has no letters to look for."""
    old, new = _lines(of), _lines(within)
    return not old or bool(_pieces(old) & _pieces(new)) or _holds(old, new) or _holds(new, old)


def _lines(text: str) -> list[list[str]]:
    """Each line's words and symbols, without case, punctuation, formatting and vowel marks."""
    text = unicodedata.normalize("NFKC", html.unescape(_BARE_TAG.sub("", text))).casefold()
    kept = {ord(character): _kept(character) for character in set(text) - {"\n"}}
    return [words for line in text.translate(kept).split("\n") if (words := line.split())]


def _kept(character: str) -> str:
    kind = unicodedata.category(character)
    if kind == "So":  # such as an emoji
        return f" {character} "
    if kind[0] == "M" or kind == "Cf":
        return ""
    return character if character.isalnum() else " "


def _pieces(lines: list[list[str]]) -> set[str]:
    """The words and their stretches of four letters, or of two in Chinese, Japanese and Korean."""
    words = {word for line in lines for word in line}
    stretches = set()
    for word in words:
        for start, character in enumerate(word):
            end = start + (2 if unicodedata.east_asian_width(character) == "W" else 4)
            if end <= len(word):
                stretches.add(word[start:end])
    return words | stretches


def _holds(whole: list[list[str]], lines: list[list[str]]) -> bool:
    """Looks for a line that is too short to have a stretch, or that punctuation has cut up."""
    letters = "".join(map("".join, whole))
    return any("".join(line) in letters for line in lines)
