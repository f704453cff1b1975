"""Keeps the catalogues of the languages that only the bot speaks. `make translations` runs it."""

import io
import os
from pathlib import Path

import django
from babel.messages import extract, pofile
from django.utils.translation.template import templatize

_ROOT = Path(__file__).parent.parent
# Each text that is marked in these files is one that subscribers read.
SOURCES = (
    "broadcasts/bot/commands.py",
    "broadcasts/bot/join_requests.py",
    "broadcasts/bot/menu.py",
    "broadcasts/bot/preferences.py",
    "broadcasts/bot/stop_words.py",
    "broadcasts/composing/answer_keyboards.py",
    "broadcasts/composing/left_out.py",
    "broadcasts/features/automations/answer_readers.py",
    "broadcasts/features/automations/answers.py",
    "broadcasts/features/automations/open_questions.py",
    "templates/telecast/unsubscribe.html",
)


def sentences() -> list[str]:
    found = []
    for name in SOURCES:
        code = (_ROOT / name).read_text(encoding="utf-8")
        if name.endswith(".html"):
            code = "\n".join(map(str.strip, templatize(code).splitlines()))
        marked = extract.extract("python", io.BytesIO(code.encode()))
        found += [str(text) for _line, text, _comments, _context in marked]
    return list(dict.fromkeys(found))


def path_of(language: str) -> Path:
    return _ROOT / "config/locale" / language / "LC_MESSAGES/django.po"


def update(language: str) -> None:
    """Adds new sentences with no translation, and drops those that are gone."""
    with path_of(language).open("rb") as file:
        catalogue = pofile.read_po(file)
    known = {message.id: message.string for message in catalogue if message.id}
    for sentence in known:
        catalogue.delete(sentence)
    for sentence in sentences():
        catalogue.add(sentence, known.get(sentence, ""))
    with path_of(language).open("wb") as file:
        pofile.write_po(file, catalogue, width=0)


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()
    from subscribers import languages

    for code in languages.BOT_ONLY:
        update(code)
