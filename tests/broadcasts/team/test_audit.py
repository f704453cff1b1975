import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django_celery_beat.models import IntervalSchedule

from broadcasts.maintenance import person_erasure
from broadcasts.models import AuditEntry, Campaign
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from broadcasts.team.changes import Change
from tests.harness.data import make_staff
from tests.harness.forms import campaign_form

pytestmark = pytest.mark.any_database


def story(*columns):
    return list(AuditEntry.objects.order_by("pk").values_list(*columns))


def test_a_campaigns_life_is_told_after_it_and_its_editor_are_gone(bot, login):
    editor = login(user := make_staff("Editor", name="ann"))
    editor.post(address(Campaign, "add"), campaign_form("Price 5"))
    campaign = Campaign.objects.get()
    for _ in range(2):
        editor.post(address(campaign), campaign_form("Price 6", pin="on"))
        editor.post(address(campaign, "archive", archived=1))
    editor.post(address(campaign, "delete"))
    user.delete()

    (_, made), *edits, (_, deleted) = entries = story("action", "detail")

    assert [action for action, _detail in entries] == ["add", "edit", "edit", "delete"]
    assert "Message: Price 5" in made and "Message: Price 6" in deleted
    assert [detail for _action, detail in edits] == [
        "Message: Price 5 → Price 6\nPin it: No → Yes",
        "Archived: No → Yes",
    ]
    assert set(story("who")) == {("ann",)}


def test_an_erased_subscribers_details_are_not_in_it(bot, admin, client):
    subscriber = bot.subscribers.first()
    for name in ("Zelda", "Yusuf"):
        admin.post(address(subscriber), {"first_name": name, "username": name.lower()})
    key = {"Authorization": f"Bearer {api_keys.create('Shop', [bot], ['audience'], OPERATOR)[1]}"}
    path = f"/api/v1/bots/{bot.username}/subscribers/{subscriber.chat_id}"
    client.put(path, {"last_name": "Zelda"}, "application/json", headers=key)
    client.post(f"{path}/tags", {"add": ["vip"]}, "application/json", headers=key)
    person_erasure.erase(subscriber, OPERATOR)

    edits = [detail for action, detail in story("action", "detail") if action == "edit"]
    assert edits == ["Username, First name", "Username, First name", "Last name", "Tags"]
    assert not any(name in str(story()).lower() for name in ("zelda", "yusuf"))


def test_roles_and_passwords(admin, login, settings, monkeypatch):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # for speed
    user, first, second = make_staff("Viewer", name="ann"), "a long password", "a longer password"
    role = {"groups": Group.objects.get(name="Manager").pk, "all_bots": "on"}
    admin.post(address(user), {"username": "ann", "is_active": "on", **role})
    admin.post(f"/admin/auth/user/{user.pk}/password/", {"password1": first, "password2": first})
    user.refresh_from_db()
    own = {"old_password": first, "new_password1": second, "new_password2": second}
    login(user).post("/admin/password_change/", own)
    monkeypatch.setattr("getpass.getpass", lambda prompt: first)
    call_command("changepassword", "ann")

    assert story("action", "who", "route", "detail") == [
        ("role", "root", "admin", "Role: Viewer → Manager"),
        ("password", "root", "admin", ""),
        ("password", "ann", "admin", ""),
        ("password", "", "command", ""),
    ]


@pytest.mark.parametrize("words", [3, 700])
def test_a_change_shows_its_middle_and_loses_nothing(words):
    same = " ".join(map(str, range(words)))
    change = Change("Message", f"{same} old {same}", f"{same} new {same}")

    pieces = list(change.pieces())

    assert "".join(stayed + went for stayed, went, _came in pieces) == change.old
    assert "".join(stayed + came for stayed, _went, came in pieces) == change.new
    assert " old " in str(change) and " new " in str(change) and len(str(change)) < 500


def test_a_rule_edited_in_celerys_tables(admin):
    rule = IntervalSchedule.objects.create(every=1, period="days")

    admin.post(address(rule), {"every": 2, "period": "days"})

    assert story("action", "detail") == [("schedule", "Number of Periods: 1 → 2")]
