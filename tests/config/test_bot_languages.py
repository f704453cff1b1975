import re

import polib
import pytest
from django.test import Client
from django.utils.translation import gettext

from broadcasts.bot import stop_words
from broadcasts.composing import links
from broadcasts.models import Reply
from config import bot_catalogues
from subscribers import languages
from tests.harness.by_hand import hear
from tests.harness.data import make_bot

pytestmark = pytest.mark.any_database


def test_each_language_has_every_sentence_with_its_commands_and_fields():
    def fixed_parts(text):
        return sorted(re.findall(r"/[a-z]+|%\(\w+\)s|<b>", text))

    sentences, bot = bot_catalogues.sentences(), make_bot()
    assert len(sentences) > 15
    for language in languages.BOT_ONLY:
        catalogue = polib.pofile(bot_catalogues.path_of(language))
        assert "Model-translated" in catalogue.header
        assert {entry.msgid for entry in catalogue} == set(sentences), "run make translations"
        with languages.speaking(language):
            for entry in catalogue:
                assert gettext(entry.msgid) == entry.msgstr, (language, entry.msgid)
                assert fixed_parts(entry.msgstr) == fixed_parts(entry.msgid), language
            assert stop_words.asks_to_stop(bot, gettext("Unsubscribe")), language


def test_subscribers_read_their_language_and_the_admin_does_not_offer_it(admin):
    bot = make_bot()
    hear(bot, 7, "/start", **{"from": {"language_code": "pt-BR"}})
    hear(bot, 8, "/start", **{"from": {"language_code": "ar"}})
    token = links.sign("unsubscribe", bot.subscribers.get(chat_id=8).pk)
    page = Client().get(f"/unsubscribe/{token}/").text

    assert Reply.objects.get(chat_id=7).params["text"].startswith("Sua inscrição")
    assert 'dir="rtl"' in page and "إلغاء الاشتراك" in page and f"<bdi>{bot}</bdi>" in page
    assert 'lang="en"' in admin.get("/admin/", headers={"Accept-Language": "de"}).text
