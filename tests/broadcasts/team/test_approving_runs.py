"""A run from before approval was switched on sends nothing more until it has one."""

import pytest

from broadcasts.campaigns import amendments, campaigns, direct, direct_batches, direct_runs, runs
from broadcasts.composing import versions
from broadcasts.features.automations import actions
from broadcasts.models import Approval, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, run_approvals
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.api import caller
from tests.harness.approving import approve, correct, read, require_approval, rewrite, staff
from tests.harness.automations import automation, work_through
from tests.harness.data import fresh, make_campaign, make_staff, send, start

VERBS = {
    "pending": lambda run: runs.resume(run, OPERATOR),
    "failed": lambda run: runs.retry(run, OPERATOR),
    "unknown": lambda run: runs.resend_unknown(run, OPERATOR, clock.now()),
}


def stopped(run, state="pending"):
    run.deliveries.update(state=state, at=clock.now())
    Run.objects.filter(pk=run.pk).update(state="paused" if state == "pending" else "finished")
    return Run.objects.get(pk=run.pk)


def goes_on(run, state="pending"):
    try:
        VERBS[state](stopped(run, state))
    except Refusal as problem:
        assert "requires approval" in str(problem)
    return fresh(run).state == "sending"


@pytest.mark.parametrize("state", VERBS)
def test_it_waits_for_the_approval_of_what_it_says(bot, state):
    run = send(bot)
    require_approval(bot)
    assert not goes_on(run, state)

    approve(rewrite(run, "Other words").campaign)
    assert not goes_on(run, state)

    approve(rewrite(run, "Hello").campaign)
    assert goes_on(run, state)


@pytest.mark.any_database
def test_a_run_that_was_let_out_goes_on_whatever_becomes_of_the_draft(bot):
    approve(campaign := make_campaign(require_approval(bot)))
    approved, bypassed = start(campaign), start(make_campaign(bot), bypass_reason="Fire")
    approvals.void_outdated(rewrite(approved, "Next week").campaign)
    assert goes_on(approved) and goes_on(bypassed)

    approval = amendments.request_approval(fresh(approved), staff("Sender"))
    approvals.decide(approval, staff(), True, "")
    child = correct(approved)
    assert goes_on(approved) and goes_on(child)


@pytest.mark.any_database
def test_a_correction_waits_with_its_run_and_a_recall_never_does(bot):
    first, second = send(bot), send(bot)
    correction = correct(rewrite(first, "New"))
    recall = amendments.recall(second, "recall", OPERATOR)[0]
    require_approval(bot)

    assert not goes_on(first) and not goes_on(correction) and goes_on(recall)

    approvals.decide(run_approvals.request(fresh(correction), OPERATOR), staff(), True, "")
    assert goes_on(first) and goes_on(correction)


@pytest.mark.any_database
def test_staff_ask_on_its_page_although_the_draft_has_moved_on(bot, login):
    run = stopped(rewrite(send(bot), "Next week"))
    require_approval(bot)
    sender, manager = login(make_staff("Sender")), login(make_staff("Manager"))
    assert "requires approval" in sender.post(address(run, "resume"), follow=True).text
    assert address(run, "request_approval") in read(sender, address(run))

    sender.post(address(run, "request_approval"))
    caller(bot)(f"POST /runs/{run.pk}/request-approval-to-continue")
    page = address(Approval.objects.get())
    assert "Hello" in read(manager, page) and "Next week" not in read(manager, page)
    manager.post(page, {"_approve": ""})
    sender.post(address(run, "resume"))

    assert fresh(run).state == "sending" and approvals.is_missing(versions.draft(run.campaign))


@pytest.mark.any_database
def test_direct_messages_that_wait_in_a_pause_need_it_too(bot):
    campaigns.publish(versions.draft(campaign := make_campaign(bot)), OPERATOR)
    direct_runs.set_paused(fresh(campaign), True, OPERATOR)
    direct.send(campaign, direct_batches.Order("key", 1, {}), OPERATOR)
    require_approval(bot)

    with pytest.raises(Refusal, match="requires approval"):
        direct_runs.set_paused(fresh(campaign), False, OPERATOR)
    assert fresh(campaign).direct_paused

    approve(campaign)
    direct_runs.set_paused(campaign, False, OPERATOR)
    assert not fresh(campaign).direct_paused


@pytest.mark.any_database
def test_a_waiting_step_needs_it_if_a_new_version_cannot_replace_it(bot):
    tag = bot.tags.create(name="new")
    series = automation(bot, "Hello", kind="tag", tag=tag)
    caller(bot)("PUT ~/subscribers/1", {"tags": ["new"]})
    work_through(series.pk)
    actions.switch_off(series, OPERATOR)
    require_approval(bot)
    (run := Run.objects.get()).campaign.parts.create(position=1, text="More")
    approve(run.campaign)

    with pytest.raises(Refusal, match=f"run {run.pk} has none"):
        actions.switch_on(fresh(series), OPERATOR)
