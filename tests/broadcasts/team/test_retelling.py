"""What was stored in one language, for a reader of the other."""

from datetime import UTC, datetime
from html import unescape

import pytest
from django.contrib.auth.models import Group
from django.utils import translation

from broadcasts.models import AuditEntry, Campaign, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.team import describing, retelling
from subscribers.phrases import gettext as _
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
                assert retelling.detail(other) == retelling.detail(own) == own.detail
                assert retelling.subject(other).split()[::2] == own.subject.split()[::2]
    assert len(made["en"]) == 5 and OWN_WORDS in made["zh-hans"][0].detail
    page = admin.get(address(made["zh-hans"][3])).text
    assert "Role: Viewer → Manager" in page and made["zh-hans"][3].detail in unescape(page)


def test_a_sentence_keeps_its_names_and_rewrites_its_times():
    def sentences():
        at = describing.value(datetime(2040, 3, 1, 9, tzinfo=UTC))
        return [_("Skipped %s") % at, _("Enrolled the segment “%s”") % "Saved."]

    english = sentences()
    with translation.override("zh-hans"):
        chinese = sentences()
        assert list(map(retelling.sentence, english)) == chinese != english
        assert retelling.sentence("New prices") == "New prices"
    assert list(map(retelling.sentence, chinese)) == english


def test_why_a_worker_skipped_a_schedule(admin, bot):
    reason = "The campaign has no published version."
    schedule = Schedule.objects.create(campaign=make_campaign(bot))
    schedule.occurrences.create(due_at=datetime.now(UTC), outcome="refused", detail=_(reason))

    for page in (address(schedule), "/admin/"):
        text = admin.get(page, headers={"Accept-Language": "zh-CN"}).text
        with translation.override("zh-hans"):
            assert _(reason) in text and reason not in text, page
