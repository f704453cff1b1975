"""Nobody approves their own words, in whatever script, and wherever those have been moved."""

import pytest

from broadcasts.campaigns import amendments, campaigns
from broadcasts.composing import versions
from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from tests.harness.approving import api, post, require_approval, staff
from tests.harness.data import fresh, make_campaign, start
from tests.harness.forms import as_shown, campaign_form

pytestmark = pytest.mark.any_database


@pytest.fixture
def writer(db):
    return staff(None)


def write(campaign, actor, text, **draft):
    client, path = api(campaign.bot, actor, "write"), f"/api/v1/campaigns/{campaign.pk}"
    assert client.put(path, {"text": text, **draft}, "application/json").status_code == 200


def submit(client, page, **typed):
    client.post(page, as_shown(client.get(page)) | typed)


def may_approve(campaign, actor):
    return not approvals.why_not_decide(approvals.request(campaign, staff("Editor")), actor)


@pytest.mark.parametrize(
    ("hers", "edited"),
    [
        ("今天全场五折", "今天全场五折！"),
        ("今天全场五折欢迎光临", "明天全场六折快来"),
        ("好", "好啊"),
        ("本日限定セールです", "明日も限定セール"),
        ("วันนี้ลดราคาทั้งร้าน", "พรุ่งนี้ลดราคาอีก"),
        ("Sale", "<b>SALE!</b>"),
        ("Sommerschlussverkauf", "Winterschlussverkauf"),
        ("🎉", "🎉🎉"),
        ("?!", "?!?"),
    ],
)
def test_an_edit_leaves_her_a_writer(bot, writer, hers, edited):
    write(campaign := make_campaign(bot, ""), writer, hers)
    write(campaign, staff(None), edited)

    assert not may_approve(campaign, writer)


@pytest.mark.parametrize(
    ("hers", "other"), [("今天全场五折", "明天休息"), ("<b>Big</b> sale", "<b>Closed</b> today")]
)
def test_she_is_one_only_while_her_words_are_there(bot, writer, hers, other):
    write(campaign := make_campaign(bot, ""), writer, hers)
    colleague = staff(None)

    write(campaign, colleague, other)
    assert may_approve(campaign, writer)
    approvals.decide(approvals.request(campaign, colleague), writer, True, "")

    write(campaign, colleague, hers)
    assert not may_approve(campaign, writer)
    write(campaign, colleague, other, translations={"de": hers})
    assert not may_approve(campaign, writer)
    write(campaign, colleague, other, parts=[{"text": hers}])
    assert not may_approve(campaign, writer)


def test_whoever_only_created_or_duplicated_it_may_approve(bot, writer, login):
    login(writer.user).post(address(Campaign, "add", bot=bot.pk), campaign_form(""))
    created = Campaign.objects.get(created_by=writer.user)
    write(created, staff(None), "Big sale")
    copy, _missing = campaigns.duplicate(make_campaign(bot), bot, writer)

    assert may_approve(created, writer) and may_approve(copy, writer)


def test_whoever_chose_its_audience_in_creating_it_may_not(bot, writer):
    bot.tags.create(name="vip")
    post(
        api(bot, writer, "write"), f"/bots/{bot.username}/campaigns", {"text": "A", "tags": ["vip"]}
    )
    write(campaign := Campaign.objects.get(), staff(None), "Other words", tags=["vip"])

    assert not may_approve(campaign, writer)


@pytest.mark.parametrize("is_rewritten_first", [False, True])
def test_a_correction_keeps_its_writers_when_the_draft_is_rewritten(
    bot, writer, is_rewritten_first
):
    run = start(campaign := make_campaign(bot))
    require_approval(bot)
    write(campaign, writer, "Prices fall")
    correction = versions.draft(fresh(campaign))

    if is_rewritten_first:
        write(campaign, staff(None), "Next week")
    approval = amendments.request_approval(fresh(run), staff("Sender"), correction)
    write(campaign, staff(None), "Next week")
    approvals.decide(approvals.request(campaign, staff("Editor")), staff(), True, "")
    write(campaign, later := staff(None), "Prices rise")

    assert "You wrote" in approvals.why_not_decide(approval, writer)
    assert not approvals.why_not_decide(approval, later)


def test_a_correction_that_needed_no_approval_has_a_writer_too(bot, writer, login):
    run = start(make_campaign(bot))
    submit(login(writer.user), address(run, "correct"), text="Prices fall")
    require_approval(bot)
    submit(login(staff().user), address(run, "correct"), text="Prices fall!", _request="")

    assert "You wrote" in approvals.why_not_decide(run.approvals.get(), writer)
