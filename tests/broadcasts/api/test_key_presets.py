import re

import pytest
from django.core.management import CommandError, call_command

from broadcasts.models import ApiKey
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.key_presets import PRESETS
from tests.harness.data import make_staff

pytestmark = pytest.mark.any_database
ADD = address(ApiKey, "add")


def rights(name):
    return set(api_keys.scopes_of(ApiKey.objects.get(name=name)))


def test_a_preset_gives_just_its_rights_by_page_and_by_command(bot, admin):
    for name, preset in PRESETS.items():
        # A box that was ticked before the preset was chosen is out of sight.
        admin.post(ADD, {"name": name, "bots": bot.pk, "preset": name, "scopes": "erase"})
        assert rights(name) == {str(api_keys.SCOPES[scope][0]) for scope in preset.scopes}

    call_command("api_key", "add", "Shop", "--preset=orders", "--may=read")
    assert rights("Shop") == rights("orders") | rights("reports") and rights("events") < rights(
        "orders"
    )
    with pytest.raises(CommandError, match="--preset: orders"):
        call_command("api_key", "add", "Nothing")
    unsaid = admin.post(ADD, {"name": "Nothing", "bots": bot.pk, "preset": "custom"})
    assert "Choose what the key is for" in unsaid.text


def test_nobody_gets_a_preset_with_a_right_that_they_lack(bot, login):
    viewer = login(make_staff("Viewer", permissions=["add_apikey"]))

    page = viewer.post(ADD, {"name": "Shop", "bots": bot.pk, "preset": "orders"}).text

    assert 'value="reports"' in page and 'value="orders"' not in page
    assert not ApiKey.objects.exists()


def test_the_only_bot_is_ticked(bot, admin):
    assert re.search(r'<input[^>]*name="bots"[^>]* checked', admin.get(ADD).text)
