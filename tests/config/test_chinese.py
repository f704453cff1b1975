import re
import shutil
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import polib
import pytest
import unfold
from django.utils import translation
from django.utils.translation.template import templatize

from broadcasts.bot import telegram_setup
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from tests.harness.data import send
from tests.harness.processes import ROOT, program

pytestmark = pytest.mark.any_database
CATALOGUE = "zh_Hans/LC_MESSAGES/django.po"


def test_every_marked_text_is_translated(install, tmp_path):
    program("xgettext", "gettext")
    for folder in ("broadcasts", "config", "subscribers", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    extract = [sys.executable, "-m", "config", "makemessages", "-l", "zh_Hans", "--no-obsolete"]
    subprocess.run(extract, cwd=tmp_path, env=install.environment(), check=True)

    entries = polib.pofile(tmp_path / "config/locale" / CATALOGUE)

    assert len(entries) > 900
    assert [entry.msgid for entry in entries if not entry.translated()] == []
    # xgettext does not look inside f-strings, so such a text would silently stay English.
    source = "".join(path.read_text() for path in tmp_path.rglob("*.py"))
    inside_f_strings = set(re.findall(r"\{_\('([^']+)'\)", source))
    assert inside_f_strings - {entry.msgid for entry in entries} == set()


@pytest.mark.parametrize("folder", ["locale", "library_locale"])
def test_the_compiled_catalogue_is_current(folder):
    def texts(entries):
        return {entry.msgid: entry.msgstr or entry.msgstr_plural for entry in entries}

    source = ROOT / "config" / folder / CATALOGUE

    assert texts(polib.mofile(source.with_suffix(".mo"))) == texts(polib.pofile(source))


def test_the_themes_own_words_are_translated():
    templates = (Path(unfold.__file__).parent / "templates").rglob("*.html")
    code = "".join(templatize(path.read_text()) for path in templates)
    words = set(re.findall(r"\bgettext\(u'([^'\\%]+)'\)", code))

    with translation.override("zh-hans"):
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
