"""Programs manage templates and defaults, and get them only when they ask."""

import pytest

from tests.harness.api import caller, refusal
from tests.harness.data import make_bot, make_campaign

pytestmark = pytest.mark.any_database


def test_a_template_is_kept_used_replaced_and_deleted(bot):
    call, writer = caller(bot), caller(bot, ["write"])
    keep = f"POST /campaigns/{make_campaign(bot, 'Sale').pk}/template"
    kept = writer(keep, {"name": "Offer"}).json()
    one = f"/templates/{kept['id']}"

    assert [item["name"] for item in writer("GET ~/templates").json()["items"]] == ["Offer"]
    assert writer(f"GET {one}").json()["draft"]["text"] == "Sale"
    made = writer(f"POST {one}/campaigns").json()
    assert (made["name"], made["text"]) == ("Offer", "Sale")
    assert call(f"GET /templates/{made['id']}").status_code == 404
    assert caller(make_bot())(f"GET {one}").status_code == 404

    assert "already" in call(keep, {"name": "Offer"}).text
    assert writer(keep, {"name": "Offer", "replace": True}).status_code == 403
    assert writer(f"DELETE {one}").status_code == 403
    newer = call(keep, {"name": "Offer", "replace": True}).json()
    assert call(f"DELETE /templates/{newer['id']}").status_code == 204
    assert call("GET ~/templates").json()["items"] == []


def test_defaults_change_field_by_field_and_leave_a_programs_campaigns_alone(bot, settings):
    settings.PUBLIC_URL, call = "", caller(bot)
    assert call("GET ~/defaults").json()["footer"] == ""
    call("PATCH ~/defaults", {"footer": "<i>Shop</i>", "goal": {"event": "purchase"}})
    stored = call("PATCH ~/defaults", {"utm_campaign": "news"}).json()

    assert (stored["footer"], stored["goal"]["event"]) == ("<i>Shop</i>", "purchase")
    assert call("PATCH ~/defaults", stored).json() == stored
    assert refusal(call("PATCH ~/defaults", {"footer": "{{ town }}"})) == (422, "footer")
    assert refusal(call("PATCH ~/defaults", {"track_clicks": True})) == (422, "track_clicks")
    assert caller(bot, ["read"])("PATCH ~/defaults", {"footer": ""}).status_code == 403
    draft = call("POST ~/campaigns", {"text": "Hi"}).json()["draft"]
    assert (draft["text"], draft["utm_campaign"]) == ("Hi", "")
