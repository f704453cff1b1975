"""Text that is stored in one language, and read in another."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.utils import translation

from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.models import Bot, Import, Status
from subscribers.phrases import gettext as _


def stored(bot, text):
    Bot.objects.filter(pk=bot.pk).update(webhook_problem=text)
    return Bot.objects.get(pk=bot.pk).webhook_problem


def sentences():
    at = phrases.time(datetime(2040, 3, 1, 18, tzinfo=ZoneInfo("Asia/Tokyo")))
    refusal = Refusal(_("Request %(id)d") % {"id": 7})
    return [
        _("Skipped %s") % at,
        _("Enrolled the segment “%s”") % "Saved.",  # a name that is also in the catalogue
        str(Refusal(_("The feed could not be read. %s") % refusal)),
        phrases.join("\n", [phrases.capfirst(Import._meta.verbose_name), Status.ACTIVE.label, "%"]),
    ]


def test_a_phrase_keeps_its_names_and_rewrites_its_times(bot):
    written = {}
    for language in ("en", "zh-hans"):
        with translation.override(language):
            written[language] = sentences()
    assert not set(written["en"]) & set(written["zh-hans"]) and "18:00 JST" in written["en"][0]

    for writer, reader in (("en", "zh-hans"), ("zh-hans", "en")):
        with translation.override(reader):
            read = [stored(bot, text) for text in written[writer]]
            assert read == written[writer]
            assert list(map(phrases.worded, read)) == written[reader]


@pytest.mark.parametrize("text", ["", "Saved.", "New prices", "a\x1eb", 'a\x1e["Saved.", null]'])
def test_plain_text_stays_as_it_is(bot, text):
    with translation.override("zh-hans"):
        assert phrases.worded(stored(bot, text)) == text


def test_a_value_that_is_not_in_the_text_is_not_stored(bot):
    stored(bot, _("Request %(id)d") % {"id": 7, "run": "secret"})

    with connection.cursor() as cursor:
        cursor.execute(f"SELECT webhook_problem FROM {Bot._meta.db_table}")  # noqa: S608
        assert cursor.fetchone() == ('Request 7\x1e["Request %(id)d", {"id": 7}]',)


def test_a_search_reads_the_text_and_not_its_code(bot):
    def finds(text):
        return Bot.objects.filter(webhook_problem__written__icontains=text).exists()

    for text in (_("Request %(id)d") % {"id": 7}, "Request 7"):
        stored(bot, text)
        assert finds("request 7") and not finds("(id)")
