"""Segments by activity, by messages sent and by clicks, through the pages and the API."""

import json
from datetime import timedelta

import pytest

from broadcasts.maintenance import cleanup
from broadcasts.models import AuditEntry, Run
from broadcasts.reporting import clicks
from broadcasts.runtime.admin_urls import address
from subscribers import activity, clock, segments, selection
from subscribers.errors import Refusal
from subscribers.models import Segment
from subscribers.segments import ready
from tests.harness.api import caller
from tests.harness.data import make_bot, make_campaign, send

LINK = '<a href="https://example.org">Look</a>'


def ago(days):
    return clock.now() - timedelta(days=days)


def members(bot, *conditions):
    """Also checks that leaving them out leaves exactly the others."""
    rules = [{"match": "all", "conditions": segments.clean(bot, list(conditions))}]
    inside, outside = (
        sorted(selection.recipients(bot.pk, {key: rules}).values_list("chat_id", flat=True))
        for key in ("segments", "excluded_segments")
    )
    assert sorted(inside + outside) == sorted(bot.subscribers.values_list("chat_id", flat=True))
    return inside


def sent(bot, chat_ids, days_ago=0, text="Hello", **fields):
    run = send(bot, text, **fields)
    run.deliveries.update(state="failed", at=ago(days_ago))
    run.deliveries.filter(chat_id__in=chat_ids).update(state="sent")
    Run.objects.filter(pk=run.pk).update(ended_at=ago(days_ago))
    return run


def test_activity_and_the_ready_segments(db):
    bot = make_bot(people=5)
    bot.subscribers.exclude(chat_id=5).update(joined_at=ago(200))
    for chat_id, kind, days in ((1, "click", 5), (2, "answer", 45), (3, "message", 100)):
        activity.note(bot.subscribers.filter(chat_id=chat_id), activity.Kind(kind), ago(days))

    def were(name, operator, days):
        return members(
            bot, {"field": "activity", "name": name, "operator": operator, "value": days}
        )

    assert were("any", "within", "90") == [1, 2]
    assert were("click", "not_within", "90") == [2, 3, 4, 5]
    assert (were("answer", "within", "44"), were("answer", "within", "46")) == ([], [2])
    assert were("message", "within", "365") == [3]
    assert {key: members(bot, *each.conditions) for key, each in ready.SEGMENTS.items()} == {
        "active": [1],
        "slipping": [2],
        "inactive": [3, 4],
    }


def test_messages_are_counted_for_as_long_as_a_segment_needs_them(db, settings):
    bot = make_bot(people=3)
    condition = {"field": "sent", "operator": "at_least", "count": "2", "value": "60"}
    assert members(bot, condition) == []
    for chat_ids, days in (([1, 2, 3], 70), ([1, 2], 50), ([1], 1)):
        sent(bot, chat_ids, days)

    assert members(bot, condition) == [1]
    assert members(bot, condition | {"value": "90"}) == [1, 2]
    assert members(bot, condition | {"operator": "fewer_than", "count": "1"}) == [3]
    with pytest.raises(Refusal, match="whole number of messages"):
        members(bot, condition | {"count": "0"})

    segment = bot.segments.create(name="Much mail", conditions=[condition])
    settings.TELECAST_RETENTION_DAYS = 30
    cleanup.clean_up(lambda: False)
    assert selection.recipients(bot.pk, {"segments": [segment.rule]}).get().chat_id == 1
    with pytest.raises(Refusal, match="kept for 30 days"):
        members(bot, condition)
    settings.TELECAST_RETENTION_DAYS = 180
    with pytest.raises(Refusal, match="cleaned up"):
        members(bot, condition | {"value": "90"})


def test_only_those_who_were_sent_a_counted_link_did_not_click_it(admin):
    bot = make_bot(people=3)
    counted, uncounted = sent(bot, [1, 2], text=LINK, track_clicks=True), sent(bot, [1], text=LINK)
    clicks.record(counted.links.get(), bot.subscribers.get(chat_id=1).pk)

    def about(run, operator="received_not_clicked"):
        return {"field": "campaign", "operator": operator, "value": str(run.campaign_id)}

    def preview(condition):
        form = {"match": "all", "conditions": json.dumps([condition])}
        return admin.post(address(Segment, "preview", bot=bot.pk), form).text

    assert members(bot, about(counted)) == [2]
    assert members(bot, about(counted, "not_clicked")) == [2, 3]
    assert members(bot, about(uncounted)) == []
    assert "Clicks were not counted in “News”" in preview(about(uncounted))
    inactive = ready.SEGMENTS["inactive"].conditions[0]
    assert "not counted" not in preview(about(counted)) + preview(inactive)
    counted.links.all().delete()
    assert "not counted in any campaign" in preview(inactive)


@pytest.mark.any_database
def test_a_program_manages_and_counts_segments(db):
    bot = make_bot(people=3)
    call = caller(bot)
    activity.note(bot.subscribers.filter(chat_id=1), activity.Kind.CLICK, ago(1))
    clicked = {"field": "activity", "name": "click", "operator": "within", "value": "90"}
    body = {"name": "Readers", "match": "all", "conditions": [clicked]}

    made = call("POST ~/segments", body)
    assert made.status_code == 201 and made.json().items() >= (body | {"count": 1}).items()
    one = f"/segments/{made.json()['id']}"
    assert call("GET ~/segments").json()["items"] == [call(f"GET {one}").json()]
    changed = call(f"PATCH {one}", {"conditions": [clicked | {"operator": "not_within"}]}).json()
    assert (changed["name"], changed["count"]) == ("Readers", 2)
    assert "Clicked a link not within" in AuditEntry.objects.latest("pk").detail
    assert call(f"PUT {one}", body).json()["count"] == 1

    assert "already has a segment" in call("POST ~/segments", body).text
    for fault, words in (({"name": "tap"}, "any, click"), ({"value": 0}, "number of days")):
        refused = call(f"PATCH {one}", {"conditions": [clicked | fault]})
        assert refused.status_code == 422 and words in refused.text
    assert caller(make_bot())(f"GET {one}").status_code == 404

    campaign = make_campaign(bot)
    campaign.segments.add(made.json()["id"])
    assert "uses it" in call(f"DELETE {one}").text
    campaign.delete()
    assert call(f"DELETE {one}").status_code == 204 and not bot.segments.exists()
