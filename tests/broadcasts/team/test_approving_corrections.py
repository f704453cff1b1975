"""A correction needs an approval that covers the people whom it reaches."""

import pytest
from django.core.exceptions import PermissionDenied

from broadcasts.campaigns import amendments
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.approving import (
    api,
    approve,
    correct,
    post,
    read,
    require_approval,
    rewrite,
    staff,
)
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, send, start
from tests.harness.forms import as_shown


class TestCorrections:
    def test_text_approved_for_a_tester_does_not_reach_an_earlier_run(self, bot, login):
        run, tester = rewrite(send(bot), "New"), bot.tags.create(name="tester")
        tester.subscribers.add(bot.subscribers.first())
        run.campaign.tags.add(tester)
        require_approval(bot)
        approve(run.campaign)
        with pytest.raises(Refusal, match="requires approval"):
            correct(run)

        sender, page = login(make_staff("Sender")), address(run, "correct") + "?from=draft"
        assert "Correct it for everyone" not in read(sender, page)
        sender.post(page, as_shown(sender.get(page)) | {"_request": ""})
        approval, manager = run.approvals.get(), login(make_staff("Manager"))
        shown = read(manager, address(approval))
        assert "who get the new version instead: 3" in shown and "tester" not in shown
        assert "<del>Hello</del><ins>New</ins>" in shown
        manager.post(address(approval), {"_approve": ""})
        sender.post(page, as_shown(sender.get(page)))

        assert fresh(run).version.message["variants"][""]["text"] == "New"

    def test_its_approval_allows_no_send_and_no_other_correction(self, bot):
        run = send(bot)
        other = start(run.campaign)
        require_approval(bot)
        approval = amendments.request_approval(rewrite(run, "New"), staff("Sender"))
        approvals.decide(approval, staff(), True, "")

        for act in (lambda: correct(other), lambda: start(run.campaign)):
            with pytest.raises(Refusal, match="requires approval"):
                act()
        assert correct(run).parent == run

    def test_an_approval_to_send_serves_while_its_audience_holds_the_runs_people(self, bot):
        campaign, tag = make_campaign(bot), bot.tags.create(name="vip")
        tag.subscribers.set(bot.subscribers.all())
        campaign.tags.add(tag)
        run = rewrite(start(campaign), "New")
        require_approval(bot)
        approve(campaign)

        tag.subscribers.remove(leaver := bot.subscribers.first())
        with pytest.raises(Refusal, match="requires approval"):
            correct(run)
        tag.subscribers.add(leaver)
        assert correct(run).parent == run

    @pytest.mark.any_database
    @pytest.mark.parametrize("rule", ["urgent", "paid"])
    def test_it_needs_the_rights_that_its_run_needed(self, db, rule):
        run = send(make_bot(people=2, paid=True), **{rule: True})
        run = rewrite(run, "New", **{rule: False})

        with pytest.raises(PermissionDenied):
            correct(run, staff("Sender"))
        assert correct(run, staff())

    def test_a_program_asks_and_another_persons_key_decides(self, bot):
        run = rewrite(send(bot), "New")
        require_approval(bot)
        asker = api(bot, staff(None), "amend", "approve")
        decider = api(bot, staff(None), "approve")
        assert post(asker, f"/runs/{run.pk}/correct").status_code == 422

        path = f"/approvals/{post(asker, f'/runs/{run.pk}/request-approval').json()['id']}"
        assert post(asker, f"{path}/decide", {"approve": True}).status_code == 422
        assert len(decider.get("/api/v1/approvals?state=waiting").json()["items"]) == 1
        assert decider.get(f"/api/v1{path}").json()["changes"] == [
            {"name": "text", "old": "Hello", "new": "New"}
        ]
        assert api(make_bot(), staff(None), "approve").get(f"/api/v1{path}").status_code == 404
        assert post(decider, f"{path}/decide", {"approve": True}).json()["state"] == "approved"

        assert post(asker, f"/runs/{run.pk}/correct").status_code == 201

    @pytest.mark.any_database
    def test_a_repeated_call_finds_its_key_whatever_the_draft_says(self, bot):
        run, client = rewrite(send(bot), "New"), api(bot, OPERATOR, "amend")
        first = post(client, f"/runs/{run.pk}/correct").json()["id"]

        for text in ("Newer", "{{ no_such_field }}"):
            repeat = post(client, f"/runs/{rewrite(run, text).pk}/correct")
            assert (repeat.status_code, repeat.json()["id"]) == (200, first)
        other = rewrite(send(bot), "{{ no_such_field }}")
        assert post(client, f"/runs/{other.pk}/correct").status_code == 409
