"""A tag with many holders is gone at once, and they lose it in the background."""

from broadcasts.runtime.admin_urls import address
from subscribers import batches, bulk, changed, list_export, recipients
from subscribers.models import BulkChange, Subscriber, Tag, Tagging
from tests.harness.api import caller
from tests.harness.data import make_bot, make_staff
from tests.harness.staff import session_of


def test_it_is_gone_before_its_holders_have_lost_it(db, monkeypatch):
    monkeypatch.setattr(batches, "size", lambda: 2)
    bot, staff = make_bot(people=6), session_of(make_staff())
    call, tag = caller(bot), bot.tags.create(name="Everyone", public=True)
    holders = list(bot.subscribers.filter(chat_id__lt=6))
    tag.subscribers.set(holders)
    before = changed.settled_until()

    def has_changed():
        return set(bot.subscribers.filter(changed.since(bot, before)))

    assert call(f"DELETE /tags/{tag.pk}").status_code == 204

    assert Tagging.objects.count() == 5
    assert call(f"GET /tags/{tag.pk}").status_code == 404
    assert call("GET ~/tags").json()["items"] == call("GET ~/subscribers/1").json()["tags"] == []
    assert {row[7] for row in list(list_export.rows(bot.subscribers.all(), bot.pk))[1:]} == {""}
    assert has_changed() == set(holders)
    assert "Delete a tag: 0 changed" in staff.get(address(Subscriber, "changes")).text
    assert call("PUT ~/subscribers/6", {"tags": ["everyone"]}).json()["tags"] == ["everyone"]
    assert "everyone" not in recipients.tag_names_by_id([holders[0].pk])[holders[0].pk]

    bulk.work_on(BulkChange.objects.get().pk, lambda: False)

    assert Tagging.objects.get().tag == Tag.with_deleted.get() != tag
    assert has_changed() == set(bot.subscribers.all())
