from zoneinfo import ZoneInfo

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from broadcasts.bot import staff_commands
from broadcasts.campaigns import campaigns
from broadcasts.composing import draft_messages, versions
from broadcasts.models import (
    Approval,
    AuditEntry,
    Campaign,
    Reply,
    Schedule,
    StaffChat,
    Update,
)
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.approving import api, approve, read, require_approval, staff
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, set_text, start
from tests.harness.files import attach, photo
from tests.harness.forms import campaign_form


class TestOwnWords:
    @pytest.fixture
    def campaign(self, bot):
        return make_campaign(require_approval(bot), "Big sale today")

    def refuses(self, campaign, actor):
        approval = approvals.request(campaign, staff("Editor"))
        with pytest.raises(Refusal, match="You wrote or changed"):
            approvals.decide(approval, actor, True, "")

    def test_whoever_asked_and_whoever_edited_last(self, campaign, login):
        writer = staff()
        for user, text in ((writer.user, "Huge sale today"), (make_staff(), "Huge sale today!")):
            login(user).post(address(campaign), campaign_form(text))

        self.refuses(campaign, writer)
        self.refuses(campaigns.duplicate(campaign, campaign.bot, staff("Editor"))[0], writer)

    @pytest.mark.any_database
    def test_through_a_key(self, campaign):
        writer, filer = staff(None), staff(None)
        path = f"/api/v1/campaigns/{campaign.pk}"
        api(campaign.bot, writer, "write").put(path, {"text": "Mine"}, "application/json")
        file = SimpleUploadedFile("terms.txt", b"Terms")
        api(campaign.bot, filer, "write").post(f"{path}/files", {"file": file})

        self.refuses(campaign, writer)
        self.refuses(campaign, filer)
        assert AuditEntry.objects.filter(action="edit", route="api").count() == 2

    @pytest.mark.any_database
    def test_until_approved_words_are_edited_by_someone_else(self, campaign, login):
        writer, editor = staff(), login(make_staff("Editor"))
        login(writer.user).post(address(campaign), campaign_form("Huge sale today"))
        approve(campaign)
        editor.post(address(campaign), campaign_form("Huge sale today", pin="on"))
        self.refuses(campaign, writer)

        editor.post(address(campaign), campaign_form("Huge sale tomorrow"))
        approvals.decide(approvals.request(campaign, staff("Editor")), writer, True, "")

        assert start(campaign)


def test_the_approver_sees_all_that_can_go_out(db, login):
    bot = require_approval(make_bot(people=30, paid=True))
    campaign = make_campaign(bot, "Old words")
    approve(campaign)
    text = "{% if first_name == 'Bo' %}Plain{% else %}Hidden branch{% endif %}"
    set_text(campaign, text)
    Campaign.objects.update(pin=True, silent=True, paid=True, expires_after_hours=7)
    campaign.first_part.translations.create(language="de", text="Deutsch")
    campaign.first_part.buttons.create(label="Go", kind="callback_data", value="secret-data")
    attach(campaign, photo())
    condition = {"field": "language", "operator": "is_not", "value": "fr"}
    campaign.segments.add(bot.segments.create(name="Most", conditions=[condition]))
    approval, manager = approvals.request(campaign, staff("Editor")), login(make_staff("Manager"))

    page = read(manager, address(approval))

    for words in (
        "<mark>{% else %}</mark>Hidden branch",
        "Deutsch",
        "secret-data",
        "Language is not “French”",
        'Pin it</dt><dd class="tc-source">Yes',
        'Without sound</dt><dd class="tc-source">Yes',
        'Expires after (hours)</dt><dd class="tc-source">7',
        "<b>3</b>Stars",
        "<del>Old words</del>",
        "also covers later sends",
    ):
        assert words in page
    key = draft_messages.file_of(campaign.first_part.attachments.get())["key"]
    download = manager.get(address(approval, "file", key=key))
    assert download.getvalue() == campaign.first_part.attachments.get().file.read()


@pytest.mark.any_database
def test_a_copy_of_a_post_cannot_be_approved(bot):
    campaign = make_campaign(require_approval(bot), "", copy_of={"chat_id": 1, "message_id": 1})
    with pytest.raises(Refusal, match="can be edited afterwards"):
        approvals.request(campaign, staff("Editor"))

    waiting = Approval.objects.create(version=versions.store(versions.draft(campaign)))
    with pytest.raises(Refusal, match="can be edited afterwards"):
        approvals.decide(waiting, staff(), True, "")


BOT_FORM = {"time_zone": "UTC", "rate": 30}


@pytest.mark.any_database
def test_switching_it_off_needs_a_right_that_managers_lack(bot, login):
    require_approval(bot)
    login(make_staff("Manager")).post(address(bot), BOT_FORM)
    assert fresh(bot).requires_approval and bot.rate == 30

    login(make_staff("Manager", permissions=["switch_off_approval"])).post(address(bot), BOT_FORM)

    assert not fresh(bot).requires_approval
    assert AuditEntry.objects.last().detail == "Require approval: Yes → No"


def test_switching_it_on_first_lists_the_schedules_that_stop(bot, login):
    for name in ("Unapproved", "Agreed"):
        schedule = Schedule(campaign=make_campaign(bot, name=name))
        schedules.save(schedule, Rule(ZoneInfo("UTC"), cron="0 9 * * *"), OPERATOR)
    approve(schedule.campaign)
    manager, form = login(make_staff("Manager")), BOT_FORM | {"requires_approval": "on"}

    page = manager.post(address(bot), form).text
    assert "Unapproved" in page and "Agreed" not in page and not fresh(bot).requires_approval

    manager.post(address(bot), form | {"stops_schedules": "on"})
    assert fresh(bot).requires_approval
    assert "Unapproved: It sends nothing" in read(manager, "/admin/")


def test_editing_a_segment_voids_what_was_approved_for_it(bot, login):
    campaign, manager = make_campaign(require_approval(bot)), staff()
    condition = {"field": "language", "operator": "is", "value": "de"}
    campaign.segments.add(segment := bot.segments.create(name="S", conditions=[condition]))
    approval, client = approve(campaign), login(manager.user)
    assert "need a new approval" in read(client, address(segment))

    wider = '[{"field": "language", "operator": "is_not", "value": "de"}]'
    client.post(address(segment), {"name": "S", "match": "all", "conditions": wider})

    assert fresh(approval).state == "void"
    assert AuditEntry.objects.get(action="void").who == manager.name
    edit = AuditEntry.objects.get(action="edit")
    assert edit.detail == "Conditions: Language is “German” → Language is not “German”"
    with pytest.raises(Refusal, match="You wrote or changed"):
        approvals.decide(approvals.request(campaign, staff("Editor")), manager, True, "")


def test_a_bypassed_request_stops_waiting_and_allows_nothing(bot):
    campaign = make_campaign(require_approval(bot))
    approval = approvals.request(campaign, staff("Editor"))

    start(campaign, staff(None, name="chief"), bypass_reason="Fire")

    assert (fresh(approval).state, approval.decided_by_name) == ("bypassed", "chief")
    assert approvals.is_missing(versions.draft(campaign))


def test_a_rejection_is_on_the_askers_home_page_and_outlives_the_accounts(bot, login, admin):
    campaign, asker = make_campaign(require_approval(bot)), staff("Editor", name="ann")
    approval, decider = approvals.request(campaign, asker), staff(name="ben")
    approvals.decide(approval, decider, False, "Too loud")
    decider.user.delete()

    assert "was rejected by ben: Too loud" in read(login(asker.user), "/admin/")
    assert "Too loud" not in read(admin, "/admin/")
    approvals.request(campaign, asker)
    assert "Too loud" not in read(login(asker.user), "/admin/")

    asker.user.delete()
    page = read(admin, address(approval))
    assert "<dd>ann," in page and "<dd>ben<" in page


@pytest.mark.any_database
def test_a_post_is_fixed_in_its_words_at_the_request_or_refused(bot):
    StaffChat.objects.create(user=make_staff("Sender"), bot=require_approval(bot), chat_id=500)
    common = {"message_id": 1, "date": 1, "chat": {"id": 500, "type": "private"}}
    bold = {"text": "A post", "entities": [{"type": "bold", "offset": 2, "length": 4}]}

    for post in (bold, {"photo": [], "caption": "A photo"}):
        command = common | {"text": "/broadcast", "reply_to_message": common | post}
        staff_commands.propose(Update(bot=bot, update_id=1), command)

    assert "with files in the admin" in Reply.objects.last().params["text"]
    question = Reply.objects.get(params__text__startswith="Send this").params
    choice = question["reply_markup"]["inline_keyboard"][0][0]["callback_data"].partition(":")[2]
    staff_commands.decide(bot, {"from": {"id": 500}, "message": common}, choice)
    message = Approval.objects.get().version.message
    assert (message["copy_of"], message["variants"][""]["text"]) == (None, "A <b>post</b>")


@pytest.mark.any_database
def test_an_approved_post_is_not_taken_for_sent(bot, admin):
    post, weekly = (make_campaign(require_approval(bot)) for _ in range(2))
    page = address(approve(post))
    approve(weekly)
    schedules.save(Schedule(campaign=weekly), Rule(ZoneInfo("UTC"), cron="0 9 * * 1"), OPERATOR)

    assert "Approval sends nothing" in read(admin, page)
    assert "will have it by" not in read(admin, page)
    assert read(admin, "/admin/").count("is approved, but") == 1

    start(fresh(post))
    assert "Approval sends nothing" not in read(admin, page)
    assert "is approved, but" not in read(admin, "/admin/")
