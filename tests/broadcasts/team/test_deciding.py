import pytest
from django.core.exceptions import PermissionDenied

from broadcasts.models import Campaign
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.models import Route
from tests.harness.data import fresh, make_campaign, make_staff

pytestmark = pytest.mark.any_database


def staff(role):
    return Actor(Route.ADMIN, make_staff(role))


@pytest.fixture
def approval(bot):
    return approvals.request(make_campaign(bot), staff("Editor"))


def test_a_sender_may_not_decide(approval):
    with pytest.raises(PermissionDenied):
        approvals.decide(approval, staff("Sender"), True, "")

    assert fresh(approval).state == "waiting"


def test_a_request_cannot_be_approved_after_an_edit_that_left_it_waiting(approval):
    Campaign.objects.update(text="Edited by a script")

    with pytest.raises(Refusal, match="edited after this request"):
        approvals.decide(approval, staff("Manager"), True, "")
