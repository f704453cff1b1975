"""The page on which a run is corrected."""

import pytest

from broadcasts.composing import versions
from broadcasts.models import Approval, AuditEntry, Campaign, Part, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from tests.harness.data import fresh, make_campaign, make_staff, send, set_text, start
from tests.harness.files import attach, photo
from tests.harness.forms import as_shown, campaign_form


def said(run, language=""):
    return Run.objects.get(pk=run.pk).version.message["variants"][language]["text"]


def submit(client, page, **typed):
    return client.post(page, as_shown(client.get(page)) | typed)


def test_it_starts_from_what_was_sent_and_leaves_the_draft_alone(bot, admin):
    campaign = make_campaign(bot, "Only <b>10</b> euros", silent=True)
    campaign.first_part.translations.create(language="de", text="Nur 10 Euro")
    campaign.first_part.translations.create(language="fr", text="10 euros")
    campaign.first_part.buttons.create(label="Shop", value="https://example.org", row=3)
    campaign.first_part.buttons.create(
        label="App", value="https://e.org", kind="web_app", language="de"
    )
    attach(campaign, photo())
    run = start(campaign)
    sent, page = run.version.message, address(run, "correct")
    set_text(campaign, "Next week's news")
    Campaign.objects.update(silent=False)
    campaign.first_part.attachments.all().delete()
    draft = versions.digest_of(fresh(campaign))

    form = as_shown(admin.get(page))
    assert not {"name", "silent", "urgent", "attachments-TOTAL_FORMS"} & form.keys()
    assert "Nothing has been changed yet." in admin.post(page, form).text
    form["text"] = form["text"].replace("10", "12")
    assert "Only <del>10</del><ins>12</ins> euros" in admin.post(address(run, "preview"), form).text
    first, again = admin.post(page, form), admin.post(page, form | {"form_key": ""})

    assert first.url == again.url == address(run.children.get())
    sent["variants"][""]["text"] = "Only <b>12</b> euros"
    assert Run.objects.get(pk=run.pk).version.message == sent
    assert versions.digest_of(fresh(campaign)) == draft
    assert "<b>10</b> euros → Only <b>12</b>" in AuditEntry.objects.get(action="correct").detail


@pytest.mark.any_database
def test_an_older_page_does_not_undo_a_correction_unseen(bot, admin):
    page = address(run := send(bot), "correct")
    older = as_shown(admin.get(page))
    admin.post(page, older | {"text": "First"})

    answer = admin.post(page, older | {"text": "Second"})

    assert "after you opened this page" in answer.text and said(run) == "First"
    admin.post(page, as_shown(answer))
    assert said(run) == "Second"


@pytest.mark.any_database
@pytest.mark.parametrize(("state", "files"), [("pending", 1), ("sent", 0)])
def test_the_draft_can_be_taken_with_its_files_while_nobody_has_it(bot, admin, state, files):
    run = send(bot)
    run.deliveries.update(state=state)
    Part.objects.update(text="From the draft")
    attach(run.campaign, photo())
    assert "?from=draft" in admin.get(address(run, "correct")).text

    submit(admin, address(run, "correct", **{"from": "draft"}))

    assert (said(run), len(fresh(run).version.message["media"])) == ("From the draft", files)


def test_its_approval_is_for_its_own_words_whatever_the_draft_says(bot, login):
    page = address(run := send(bot), "correct")
    Bot.objects.update(requires_approval=True)
    first, second, third = (make_staff("Manager") for _ in range(3))
    submit(login(first), page, text="New words", _request="")
    assert as_shown(login(second).get(page))["text"] == "New words"
    submit(login(second), page, text="New words!", _request="")
    login(second).post(address(run.campaign), campaign_form("Next week's news"))
    replaced, approval = Approval.objects.order_by("pk")
    assert (replaced.state, approval.state) == ("void", "waiting")

    with pytest.raises(Refusal, match="You wrote or changed a part"):
        approvals.decide(approval, Actor(Route.ADMIN, first), True, "")
    approvals.decide(approval, Actor(Route.ADMIN, third), True, "")

    assert "requires approval" in submit(login(second), page, text="Other words").text
    submit(login(second), page)
    assert (said(run), run.campaign.first_part.text) == ("New words!", "Next week's news")
