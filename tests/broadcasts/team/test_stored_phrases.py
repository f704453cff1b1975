"""What was stored in one language, for a reader of the other."""

from datetime import UTC, datetime
from html import unescape

import pytest
from django.contrib.auth.models import Group
from django.utils import translation

from broadcasts.composing import versions
from broadcasts.models import AuditEntry, Campaign, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _
from subscribers.phrases import worded
from tests.harness.data import make_campaign, make_staff
from tests.harness.forms import campaign_form

pytestmark = pytest.mark.any_database
# Each of these is also a phrase of the catalogue.
OWN_WORDS = "Saved.\nYes\nCopy of News"


def entries_in(language, admin, bot):
    """The same things, done by someone who uses this language."""
    AuditEntry.objects.all().delete()
    own = {"headers": {"Accept-Language": language}}
    admin.post(address(Campaign, "add"), campaign_form(OWN_WORDS, name="Home"), **own)
    campaign = Campaign.objects.get()
    edited = campaign_form("Yes", name="Home", pin="on", tags=[bot.tags.get().pk])
    admin.post(address(campaign), edited, **own)
    admin.post(address(campaign, "delete"), **own)
    user, role = make_staff("Viewer", name="Editor"), Group.objects.get(name="Manager")
    admin.post(address(user), {"username": "Editor", "groups": role.pk, "bots": bot.pk}, **own)
    admin.post(address(user, "delete"), **own)
    return list(AuditEntry.objects.order_by("pk"))


def test_an_entry_reads_as_if_the_reader_had_made_it(admin, bot):
    bot.tags.create(name="Sent")
    made = {language: entries_in(language, admin, bot) for language in ("en", "zh-hans")}

    for reader, writer in (("en", "zh-hans"), ("zh-hans", "en")):
        with translation.override(reader):
            for own, other in zip(made[reader], made[writer], strict=True):
                assert worded(other.detail) == worded(own.detail) == own.detail
                assert worded(other.subject).split()[::2] == own.subject.split()[::2]
    assert len(made["en"]) == 5 and OWN_WORDS in made["zh-hans"][0].detail
    page = admin.get(address(made["zh-hans"][3])).text
    assert "Role: Viewer → Manager" in page and made["zh-hans"][3].detail in unescape(page)


def test_the_log_is_searched_by_its_words_and_shows_plain_entries_as_recorded(admin, bot):
    OPERATOR.audit(AuditEntry.Action.EXPORT, bot, make_campaign(bot, name="Spring sale"))
    plain = AuditEntry.objects.create(action="edit", subject="campaign 1: Old", detail="Deleted")

    def page(path):
        return admin.get(path, headers={"Accept-Language": "zh-CN"}).text

    assert "Spring sale" in page(address(AuditEntry, q="spring"))
    assert "Spring sale" not in page(address(AuditEntry, q="null"))
    assert "campaign 1: Old" in page(address(plain)) and ">Deleted<" in page(address(plain))


def test_why_a_worker_could_not_fill_a_message_in(bot):
    with pytest.raises(Refusal) as refusal:
        versions.draft(make_campaign(bot, "<b>open"))
    Bot.objects.update(webhook_problem=str(refusal.value))

    with translation.override("zh-hans"), pytest.raises(Refusal) as in_chinese:
        read = worded(Bot.objects.get().webhook_problem)
        versions.draft(Campaign.objects.get())
    assert read == str(in_chinese.value) != str(refusal.value)


def test_why_a_worker_skipped_a_schedule(admin, bot):
    reason = "No message of the campaign is in use yet."
    schedule = Schedule.objects.create(campaign=make_campaign(bot))
    schedule.occurrences.create(due_at=datetime.now(UTC), outcome="refused", detail=_(reason))

    for page in (address(schedule), "/admin/"):
        text = admin.get(page, headers={"Accept-Language": "zh-CN"}).text
        with translation.override("zh-hans"):
            assert _(reason) in text and reason not in text, page
