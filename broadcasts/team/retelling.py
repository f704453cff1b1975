"""Shows stored text in the reader's language, whatever language it was written in.

An audit entry is written in its author's language, and a worker's reason in English. Both consist
of the catalogue's phrases, so those are looked up backwards. That serves old rows too. What is not
wholly made of such phrases stays as it is, and so do quotations and the values of typed fields.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.utils import dateformat, formats, translation
from django.utils.text import capfirst
from django.utils.translation.trans_real import translation as catalogue_of

from broadcasts.models import AuditEntry, Run

_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[\d.]*([sd])")
_TOKEN = re.compile(r"“[^”]*”|[,;:] |[ ()/]|[^ “,;:()/]+|.")
_NO_WORD = re.compile(r"“[^”]*”|[\W\d_]+")
_SUBJECT = re.compile(r"([^:]+?)( #?\d+)(?:: (.*))?", re.DOTALL)  # a kind, an id and a name
_WORDY_ENOUGH = 8  # a shorter sentence with a blank, such as "New %s", fits too much else
_LONGEST_LINE, _LONGEST_PHRASE = 600, 40  # in characters, and in tokens
# DATETIME_FORMAT of each language in config/formats, without its zone.
_TIME_FORMATS = ("%d %b %Y, %H:%M", "%Y年%m月%d日 %H:%M")
_OWN_WORDS_FROM_LINE = {
    AuditEntry.Action.BYPASS: 0,
    AuditEntry.Action.BULK_CHANGE: 0,
    AuditEntry.Action.APPROVE: 1,
    AuditEntry.Action.REJECT: 1,
}


@dataclass(frozen=True)
class _Sentence:
    clue: str  # its longest fixed stretch, which is quicker to look for
    pattern: re.Pattern[str]
    wording: str  # in the reader's language, with its blanks


@dataclass
class _Phrasebook:
    """From the other languages into one."""

    phrases: dict[str, str] = field(default_factory=dict)
    sentences: list[_Sentence] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)  # the names of models
    typed_labels: set[str] = field(default_factory=set)

    def line(self, text: str) -> str:
        if len(text) > _LONGEST_LINE:
            return text
        label, colon, value = text.partition(": ")
        if colon and label.partition(" (")[0] in self.typed_labels:
            return f"{self.label(label)}: {value}"
        if whole := self.whole(text):
            return whole
        if colon and self.label(label) != label:
            return f"{self.label(label)}: {self.value(value)}"
        return self.value(text)

    def label(self, text: str) -> str:
        name, bracket, rest = text.partition(" (")  # such as "Message (German)"
        told = self.pieced(text) or self.phrases.get(name, name) + bracket + rest
        return told if told == text else told[:1].upper() + told[1:]

    def value(self, text: str) -> str:
        sides = text.split(" → ")
        return " → ".join(self.whole(side) or self.pieced(side) or side for side in sides)

    def whole(self, text: str) -> str | None:
        if found := self.phrases.get(text) or _time(text):
            return found
        if numbered := re.fullmatch(r"(\d+\. )(.+)", text):
            return numbered[1] + self.value(numbered[2])
        for sentence in self.sentences:
            if sentence.clue in text and (match := sentence.pattern.fullmatch(text)):
                return self._filled(sentence, match)
        return None

    def pieced(self, text: str) -> str | None:
        """A list or a rule, if every word of it belongs to a known phrase."""
        tokens, told = _TOKEN.findall(text), []
        while tokens:
            for length in range(min(len(tokens), _LONGEST_PHRASE), 0, -1):
                if phrase := self.phrases.get("".join(tokens[:length])):
                    break
            if not phrase and not _NO_WORD.fullmatch(tokens[0]):
                return None
            told.append(phrase or tokens[0])
            del tokens[:length]
        return "".join(told)

    def _filled(self, sentence: _Sentence, match: re.Match[str]) -> str:
        in_order = iter(match.groups())

        def fill(blank: re.Match[str]) -> str:
            given = match[blank[1]] if blank[1] else next(in_order)
            is_quoted = sentence.wording[: blank.start()].endswith("“")
            is_sentence = given.endswith((".", "。")) and given != match[0]
            if is_sentence and not is_quoted:
                return self.whole(given) or given
            return _time(given) or given

        return _PLACEHOLDER.sub(fill, sentence.wording).replace("%%", "%")


def sentence(text: str) -> str:
    """A stored reason. Telegram's own words stay."""
    return text if len(text) > _LONGEST_LINE else _phrasebook().whole(text) or text


def subject(entry: AuditEntry) -> str:
    if not (parts := _SUBJECT.fullmatch(entry.subject)):
        return entry.subject
    book = _phrasebook()
    kind, name = book.kinds.get(parts[1], parts[1]), parts[3]
    if name and kind != parts[1] and kind == Group._meta.verbose_name:
        name = book.phrases.get(name, name)
    elif name and ": " in name and kind == Run._meta.verbose_name:
        name = sentence(name)  # a rolling run has its day after its campaign's name
    return f"{kind}{parts[2]}: {name}" if name else kind + parts[2]


def detail(entry: AuditEntry) -> str:
    book, lines = _phrasebook(), entry.detail.split("\n")
    if (parts := _SUBJECT.fullmatch(entry.subject)) and parts[1] in book.kinds.values():
        return entry.detail  # it is in the reader's language already
    own_name = entry.subject.partition(": ")[2]
    is_in_typed_text = False
    ours = lines[: _OWN_WORDS_FROM_LINE.get(AuditEntry.Action(entry.action))]
    for number, line in enumerate(ours):
        label, colon, _value = line.partition(": ")
        if colon and book.label(label) != label:
            is_in_typed_text = label.partition(" (")[0] in book.typed_labels
        elif is_in_typed_text or line == own_name:
            continue
        lines[number] = book.line(line)
    return "\n".join(lines)


def _phrasebook() -> _Phrasebook:
    return _phrasebook_into(translation.get_language() or settings.LANGUAGE_CODE)


@cache
def _phrasebook_into(reader: str) -> _Phrasebook:
    book, languages = _Phrasebook(), [code for code, _name in settings.LANGUAGES]
    wordings = {language: _wordings(language) for language in languages}
    keys = dict.fromkeys(key for found in wordings.values() for key in found)
    for writer in (language for language in languages if language != reader):
        for key in keys:
            written, wanted = wordings[writer].get(key, key), wordings[reader].get(key, key)
            if not _PLACEHOLDER.search(key):
                book.phrases.setdefault(written, wanted)
                book.phrases.setdefault(capfirst(written), wanted)
            elif _is_distinct(key):
                book.sentences.append(_sentence(written, wanted))
        with translation.override(writer):
            book.typed_labels |= _typed_labels()
            names = {str(each._meta.verbose_name): each for each in apps.get_models()}
        for name, model in names.items():
            if name != str(model._meta.verbose_name):
                book.kinds[name] = str(model._meta.verbose_name)
    book.sentences.sort(key=lambda each: -len(each.clue))
    return book


def _wordings(language: str) -> dict[str, str]:
    """By the English in the code. Django has no public way to list a catalogue."""
    entries = vars(catalogue_of(language))["_catalog"].items()
    found: dict[str, str] = {}
    for key, wording in entries:
        if isinstance(key, str) and key and "\x04" not in key:  # no plurals, and no contexts
            found.setdefault(key, wording)
    return found


def _is_distinct(key: str) -> bool:
    return "“" in key or len(_PLACEHOLDER.sub("", key)) >= _WORDY_ENOUGH


def _sentence(written: str, wanted: str) -> _Sentence:
    fixed = _PLACEHOLDER.split(written)[::3]
    pattern, seen = re.escape(fixed[0]), set()
    for (name, kind), after in zip(_PLACEHOLDER.findall(written), fixed[1:], strict=True):
        given = r"\d+" if kind == "d" else ".+?"
        pattern += f"(?P<{name}>{given})" if name and name not in seen else f"({given})"
        pattern += re.escape(after.replace("%%", "%"))
        seen.add(name)
    return _Sentence(max(fixed, key=len).replace("%%", "%"), re.compile(pattern), wanted)


def _typed_labels() -> set[str]:
    """Of the fields whose values are people's own words, or the names that they gave things."""
    labels = [translation.gettext(text) for text in ("Buttons", "Poll", "Files", "Search")]
    for app in ("broadcasts", "subscribers"):
        for model in apps.get_app_config(app).get_models():
            for each in [*model._meta.fields, *model._meta.many_to_many]:
                is_text = isinstance(each, models.CharField | models.TextField) and not each.choices
                if is_text or each.many_to_many:
                    labels.append(str(each.verbose_name))
    return {str(capfirst(label)) for label in labels}


def _time(text: str) -> str | None:
    moment, _space, zone = text.rpartition(" ")
    for written in _TIME_FORMATS:
        try:
            read = datetime.strptime(moment, written)  # noqa: DTZ007  The zone stays as text.
        except ValueError:
            continue
        without_zone = formats.get_format("DATETIME_FORMAT").removesuffix("T")
        return dateformat.format(read, without_zone) + zone
    return None
