"""Staff hear of a hook or a direct message that a bot's settings stop, before any is refused."""

import pytest

from broadcasts.campaigns import direct, direct_batches
from broadcasts.features.hooks import hooks
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot
from tests.harness.approving import approve, read, staff
from tests.harness.data import fresh, make_staff
from tests.harness.direct import published

BOT_FORM = {"time_zone": "UTC", "rate": 30}
pytestmark = pytest.mark.any_database


def test_switching_approval_on_lists_them_first_and_then_at_home(bot, login):
    alert, code, receipt, agreed, _unused = (
        published(bot, "Hello", name=name, service=name in ("Codes", "Agreed"))
        for name in ("Alerts", "Codes", "Receipts", "Agreed", "Unused")
    )
    hooks.new_secret(alert, staff())
    direct.send(receipt, direct_batches.Order("key", 1), OPERATOR)
    approve(agreed)
    manager, form = login(make_staff("Manager")), BOT_FORM | {"requires_approval": "on"}
    stopped = ["hook of “Alerts” refuses", "cannot send “Codes”", "cannot send “Receipts”"]

    page = manager.post(address(bot), form).text
    assert all(words in page for words in stopped) and not fresh(bot).requires_approval
    assert "Agreed" not in page and "Unused" not in page

    manager.post(address(bot), form | {"stops_programs": "on"})
    assert all(words in read(manager, "/admin/") for words in stopped)
    assert manager.post(address(bot), form).status_code == 302

    approve(code)
    assert stopped[1] not in read(manager, "/admin/")


def test_so_does_switching_paid_broadcasts_off(bot, login):
    Bot.objects.update(paid=True)
    hooks.new_secret(published(fresh(bot), "Hello", name="Alerts", paid=True), OPERATOR)

    page = login(make_staff("Manager")).post(address(bot), BOT_FORM).text
    assert "hook of “Alerts” refuses" in page and fresh(bot).paid
