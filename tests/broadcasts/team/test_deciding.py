import pytest
from django.contrib.auth.models import Permission, User
from django.core.exceptions import PermissionDenied

from broadcasts.models import Part
from broadcasts.team import accounts, approvals
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.models import Route
from tests.harness.approving import api, post, require_approval
from tests.harness.data import fresh, make_bot, make_campaign, make_staff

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
    Part.objects.update(text="Edited by a script")

    with pytest.raises(Refusal, match="edited after this request"):
        approvals.decide(approval, staff("Manager"), True, "")


@pytest.mark.parametrize("loss", ["deactivated", "demoted", "moved to another bot"])
def test_a_key_decides_and_bypasses_only_while_its_maker_could(bot, approval, loss):
    maker = staff(None)
    client = api(require_approval(bot), maker, "approve", "send", "bypass")
    if loss == "deactivated":
        User.objects.filter(pk=maker.user_id).update(is_active=False)
    else:
        User.objects.filter(pk=maker.user_id).update(is_superuser=False)
    if loss == "moved to another bot":
        maker.user.user_permissions.set(Permission.objects.all())
        accounts.limit_to(maker.user, [make_bot()])

    for path, body in {
        f"/approvals/{approval.pk}/decide": {"approve": True},
        f"/campaigns/{approval.version.campaign_id}/send": {"bypass_reason": "Fire"},
    }.items():
        answer = post(client, path, body)
        assert answer.status_code == 403 and "the key's maker" in answer.text

    assert fresh(approval).state == "waiting"
    assert client.get("/api/v1/approvals").status_code == 200
