import pytest

from broadcasts.runtime.admin_urls import address
from tests.harness.automations import automation
from tests.harness.forms import words_on


@pytest.mark.any_database
def test_switching_on_names_the_welcomes_that_people_get_as_well(bot, admin):
    automation(bot, "Hello", name="Old")
    automation(bot, "+new", name="Tagging")
    automation(bot, "Bought", name="Thanks", kind="event", event="purchase")
    new = automation(bot, "Welcome", name="New", active=False)

    words = words_on(admin.get(address(new, "switch_on")))

    assert "“Old” starts in the same way" in words and words.count("in the same way") == 1
