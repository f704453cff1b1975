import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import polib
import pytest
import unfold
from django.conf import settings
from django.utils import translation
from django.utils.translation.template import templatize

from broadcasts.bot import telegram_setup
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from tests.harness.data import send
from tests.harness.processes import ROOT, program

pytestmark = pytest.mark.any_database
LANGUAGES = [code for code, _name in settings.LANGUAGES if code != "en"]
each_language = pytest.mark.parametrize("language", LANGUAGES)


def catalogue(language, folder="locale", root=ROOT):
    return root / "config" / folder / translation.to_locale(language) / "LC_MESSAGES/django.po"


def forms(entry):
    return list(entry.msgstr_plural.values()) or [entry.msgstr]


def fixed_parts(text):
    """Named fields and tags in any order, and then the unnamed fields in theirs."""
    named = re.findall(r"%\(\w+\)[\d.]*[a-z]|%%|</?[a-z][^<>]*>|&\w+;|\{\w*\}", text)
    return sorted(named), re.findall(r"%[\d.]*[sdfgr]", text.replace("%%", ""))


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    """A copy of the source, with its catalogues brought up to date."""
    program("xgettext", "gettext")
    root = tmp_path_factory.mktemp("source")
    for folder in ("broadcasts", "config", "subscribers", "templates"):
        shutil.copytree(ROOT / folder, root / folder)
    locales = [f"--locale={translation.to_locale(language)}" for language in LANGUAGES]
    extract = [sys.executable, "-m", "config", "makemessages", *locales, "--no-obsolete"]
    home = tmp_path_factory.mktemp("home")
    own = {"TELECAST_HOME": str(home), "DJANGO_SETTINGS_MODULE": "config.settings"}
    subprocess.run(extract, cwd=root, env=os.environ | own, check=True)
    return root


@each_language
def test_every_marked_text_is_translated(extracted, language):
    entries = polib.pofile(catalogue(language, root=extracted))

    assert len(entries) > 900
    assert [entry.msgid for entry in entries if not entry.translated()] == []
    # xgettext does not look inside f-strings, so such a text would silently stay English.
    source = "".join(path.read_text() for path in extracted.rglob("*.py"))
    inside_f_strings = set(re.findall(r"\{_\('([^']+)'\)", source))
    assert inside_f_strings - {entry.msgid for entry in entries} == set()


@each_language
@pytest.mark.parametrize("folder", ["locale", "library_locale"])
def test_translations_are_whole_and_compiled(language, folder):
    def texts(entries):
        return {(entry.msgctxt, entry.msgid): forms(entry) for entry in entries}

    def is_whole(entry):
        expected = [fixed_parts(entry.msgid_plural or entry.msgid)]
        found = [fixed_parts(form) for form in forms(entry)]
        return entry.translated() and found == expected * (plurals if entry.msgid_plural else 1)

    source = catalogue(language, folder)
    entries = polib.pofile(source)
    plurals = int(re.search(r"nplurals=(\d)", entries.metadata["Plural-Forms"])[1])

    assert [entry.msgid for entry in entries if not is_whole(entry)] == []
    assert texts(polib.mofile(source.with_suffix(".mo"))) == texts(entries)


@each_language
def test_the_themes_own_words_are_translated(language):
    templates = (Path(unfold.__file__).parent / "templates").rglob("*.html")
    code = "".join(templatize(path.read_text()) for path in templates)
    words = set(re.findall(r"\bgettext\(u'([^'\\%]+)'\)", code))

    with translation.override(language):
        assert len(words) > 50
        assert {word for word in words if translation.gettext(word) == word} == set()


def test_nothing_is_translated_on_import_before_the_language_is_known(install):
    code = """
import django, django.utils.translation as t, sys
t.gettext = lambda text: print(sys._getframe(1).f_globals["__name__"], text) or text
django.setup()
import config.urls, broadcasts.tasks
"""
    environment = install.environment(DJANGO_SETTINGS_MODULE="config.settings")

    eager = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)

    assert re.findall(r"(?m)^(?:broadcasts|config|subscribers)\b.*", eager.decode()) == []


def test_a_rule_is_explained_in_chinese():
    with translation.override("zh-hans"):
        words = Rule(ZoneInfo("UTC"), cron="0 9 * 3 4").in_words()
        daily = Rule(ZoneInfo("UTC"), cron="0 9 * * *").in_words()

    assert "每天" in daily and "每天" not in words
    assert "星期四" in words and "三月" in words


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("30 9 * * 1-5", "В 09:30, понедельник–пятница"),
        ("0 9 * 3 1,3,5", "В 09:00, понедельник, среда и пятница, март"),
        ("0 9 1,15 * *", "В 09:00, 1 и 15 числа месяца"),
        ("0 */2 * * *", "Каждые 2 ч"),
    ],
)
def test_a_rule_is_explained_in_russian(cron, words):
    with translation.override("ru"):
        assert Rule(ZoneInfo("UTC"), cron=cron).in_words() == f"{words} (UTC)"


def test_the_admin_follows_the_browser_until_staff_switch(bot, admin):
    run = send(bot)
    run.deliveries.update(state="failed", reason="blocked")
    chinese = {"Accept-Language": "zh-CN,zh;q=0.9"}
    assert "对方屏蔽了机器人" in admin.get(address(run), headers=chinese).text

    admin.post("/language/", {"language": "en"})

    assert "They blocked the bot" in admin.get(address(run), headers=chinese).text


def test_the_bot_answers_in_the_subscribers_language(bot, worker, web):
    telegram_setup.switch_updates(bot, "webhook", OPERATOR)
    bot.telegram.configure(chats={7: {"language": "zh-hans"}, 8: {"language": "ja"}})

    assert bot.telegram.ask(7, text="/start")["text"].startswith("订阅成功")
    assert bot.telegram.ask(8, text="/start")["text"].startswith("You are subscribed")
