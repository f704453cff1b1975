"""The pages of a run that waits for staff say why, and offer only what can work."""

import pytest

from broadcasts.maintenance import restored_backups
from broadcasts.models import Approval, Reason, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, run_approvals
from broadcasts.team.actors import OPERATOR
from tests.harness.api import caller
from tests.harness.approving import read, require_approval, rewrite, staff
from tests.harness.data import fresh, make_staff, send

pytestmark = pytest.mark.any_database


@pytest.fixture
def client(bot, login):
    return login(make_staff("Manager"))


@pytest.fixture
def held(bot):
    run = send(bot)
    run.deliveries.filter(pk=run.deliveries.first().pk).update(state="sent")
    Run.objects.update(state="paused", pause_reason="staff", sent=1)
    require_approval(bot)
    return Run.objects.get()


def offers(client, run):
    page = read(client, address(run))
    return {verb for verb in ("request_approval", "resume") if address(run, verb) in page}


def test_it_needs_awaits_and_has_approval(held, client):
    assert offers(client, held) == {"request_approval"}
    assert "needs approval" in read(client, address(held))

    client.post(address(held, "request_approval"), follow=True)
    assert not offers(client, held) and "is waiting for approval" in read(client, address(held))
    assert "Request it" not in client.post(address(held, "resume"), follow=True).text

    approvals.decide(Approval.objects.get(), staff(), False, "Too late")
    assert offers(client, held) == {"request_approval"}
    assert "Too late" in read(client, address(held))

    approvals.decide(run_approvals.request(held, OPERATOR), staff(), True, "")
    assert offers(client, held) == {"resume"} and "has approval" in read(client, address(held))


def test_approval_is_not_offered_where_it_would_allow_nothing(held, client):
    held.deliveries.update(state="unknown", reason=Reason.NO_RESPONSE)
    Run.objects.update(state="cancelled", pause_reason="")
    assert not offers(client, held)


@pytest.mark.parametrize("has_moved_on", [False, True])
def test_the_approver_is_told_what_is_left_of_the_run(held, client, has_moved_on):
    run = rewrite(held, "Next week") if has_moved_on else held
    approval, left = run_approvals.request(run, OPERATOR), run.deliveries.count() - 1

    page = read(client, address(approval))
    assert f"lets run {run.pk} go on" in page and f"<b>{left}</b>Waiting" in page
    assert ("If it is also sent anew" in page) == ("Recipients" in page) == (not has_moved_on)
    assert caller(run.bot)(f"GET /approvals/{approval.pk}").json()["continues"] == [
        {"run_id": run.pk, "sent": 1, "open": left, "failed": 0, "unknown": 0}
    ]


def test_a_restored_run_says_what_each_button_does(bot, client):
    run = send(bot)
    restored_backups.make_safe()
    page = read(client, address(run))
    assert "Finish" in page and "Resume" not in page

    page = read(client, address(run, "resend"))
    assert "backup" in page and "gave no answer" not in page and "until you resume" in page

    client.post(address(run, "resend"), {"seen_at": 2**32})
    page = read(client, address(run))
    assert "Resume" in page and "Finish" not in page and "are now unknown" not in page
    assert fresh(run).state == "paused"
