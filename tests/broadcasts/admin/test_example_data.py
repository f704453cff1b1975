"""Writing, approving and scheduling a message that a program's data fills in."""

import json
from zoneinfo import ZoneInfo

import pytest

from broadcasts.composing import versions
from broadcasts.models import Approval, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from subscribers.models import Bot
from tests.harness.data import fresh, make_campaign
from tests.harness.forms import as_shown, words_on


def test_the_example_is_kept_shown_to_the_approver_and_voids_nothing(bot, admin):
    Bot.objects.update(requires_approval=True)
    campaign = make_campaign(fresh(bot), "Order {{ data.order }}")
    campaign.first_part.buttons.create(
        label="Copy", kind="copy_text", value="{{ data.code }}", style="danger"
    )
    digest, asked = versions.digest_of(campaign), approvals.request(campaign, OPERATOR)
    example = {"order": "<7>", "code": 12}

    def save(given):
        page = as_shown(admin.get(address(campaign)))
        return admin.post(address(campaign), page | {"example_data": json.dumps(given)})

    assert save(example).status_code == 302
    assert "data.order holds a NUL" in words_on(save({"order": "\0"}))
    assert fresh(campaign).example_data == example
    assert versions.digest_of(fresh(campaign)) == digest
    assert fresh(asked).state == Approval.State.WAITING
    shown = words_on(admin.get(address(asked)))
    assert "comes from a program’s data: data.order, data.code." in shown
    assert "[Copy] (Red) Copy a code: {{ data.code }}" in shown
    assert "Order <7> Copy “12”" in shown and "With example data" in shown


def test_a_broadcast_is_confirmed_without_the_example_and_refused_if_it_needs_data(bot, admin):
    example = {"example_data": {"name": "Made-up"}}
    optional = make_campaign(bot, 'Hi {{ data.name | default: "you" }}', **example)
    needing = make_campaign(bot, "Hi {{ data.name }}", **example)

    def confirmation(campaign):
        return words_on(
            admin.post(
                address(campaign),
                as_shown(admin.get(address(campaign))) | {"_send": ""},
                follow=True,
            )
        )

    assert "Hi you" in confirmation(optional)
    assert "needs data.name" in confirmation(needing)
    with pytest.raises(Refusal, match="needs data.name"):
        schedules.save(
            Schedule(campaign=needing), Rule(ZoneInfo("UTC"), cron="0 9 * * *"), OPERATOR
        )
    assert not Schedule.objects.exists() and not fresh(needing).published


@pytest.mark.any_database
def test_an_older_tab_does_not_silently_replace_the_example(bot, admin):
    campaign = make_campaign(bot, "Order {{ data.order }}")
    first, second = (as_shown(admin.get(address(campaign))) for _tab in range(2))

    admin.post(address(campaign), first | {"example_data": '{"order": "7"}'})
    admin.post(address(campaign), second | {"name": "Renamed"})

    assert fresh(campaign).example_data == {"order": "7"}
