import re
from functools import partial

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.test import Client

from broadcasts.models import ApiKey
from broadcasts.runtime.admin_urls import address
from broadcasts.team import accounts, api_keys
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.errors import Refusal
from subscribers.models import Route
from tests.harness.at_once import at_once
from tests.harness.data import fresh, make_staff
from tests.harness.logins import give_app, is_inside, with_password

CHINESE = {"Accept-Language": "zh-CN"}


@pytest.mark.any_database
def test_the_last_superuser_stays(admin):
    root, demoted = User.objects.get(), {"username": "root", "all_bots": "on"}
    admin.post(address(User, "add"), {"username": "bo", "all_bots": "on", "is_superuser": "on"})

    assert "last superuser" in admin.post(address(root), demoted).text
    for name in ("deactivate", "delete", "remove_password"):
        assert "last superuser" in admin.post(address(root, name), follow=True).text
    assert admin.post(f"/admin/auth/user/+{root.pk}/change/", demoted).status_code == 404
    admin.post(address(root, "password_change"), {"usable_password": "false", "unset-password": 1})
    assert fresh(root).is_superuser and root.is_active and root.has_usable_password()

    make_staff()
    assert admin.post(address(root), demoted).url == "/admin/"
    assert not fresh(root).is_superuser


def test_two_superusers_cannot_deactivate_each_other_at_one_moment(db):
    both = [partial(accounts.deactivate, make_staff(), [], OPERATOR) for _ in range(2)]

    assert {type(result) for result in at_once(*both)} == {type(None), Refusal}
    assert User.objects.filter(is_active=True).count() == 1


@pytest.mark.any_database
def test_an_account_cannot_be_limited_to_no_bot(admin, bot):
    ann = make_staff("Editor", [bot], name="ann")

    for page in (address(ann), address(User, "add")):
        assert "at least one bot" in admin.post(page, {"username": "new"}).text
    assert list(fresh(ann).bot_limit.bots.all()) == [bot] and User.objects.count() == 2


@pytest.mark.any_database
def test_deactivating_offers_their_keys_and_ends_their_sessions(admin, bot, login):
    theirs = login(ann := make_staff(name="ann"))
    first, _secret = api_keys.create("Shop", [bot], ["read"], Actor(Route.ADMIN, ann))
    api_keys.create("CRM", [bot], ["read"], Actor(Route.ADMIN, ann))
    api_keys.create("Till", [bot], ["read"], OPERATOR)
    link = re.search(r'id="secret"[^>]*>([^<]+)', admin.post(address(ann, "link")).text)[1]
    asked = admin.get(address(ann, "deactivate")).text
    assert "Shop" in asked and "CRM" in asked and "Till" not in asked

    admin.post(address(ann, "deactivate"), {"revoke": first.pk})

    assert list(ApiKey.objects.exclude(revoked_at=None)) == [first]
    assert "These still work" in admin.get(address(ann)).text
    admin.post(address(ann, "activate"))
    assert fresh(ann).is_active and not is_inside(theirs) and Client().get(link).status_code == 410


@pytest.mark.any_database
def test_the_pages_speak_of_people_and_not_of_tables(admin, bot):
    give_app(ann := with_password("Editor", bots=[bot]))
    row = admin.get(address(User, q="ann")).text.partition("data-row")[2]
    assert all(words in row for words in ("Editor", str(bot), "Authenticator app"))

    editor = ann.groups.get()
    for page in (address(User), address(ann), address(Group), address(editor)):
        text = admin.get(page, headers=CHINESE).text
        assert "Editor" not in text and "编辑" in text and "pbkdf2" not in text, page
    assert " object (" not in admin.get(address(ann, "delete")).text


@pytest.mark.any_database
def test_only_superusers_reach_any_page_of_an_account(login):
    rights = Permission.objects.filter(content_type__app_label="auth")
    client = login(user := make_staff("Manager", permissions=[each.codename for each in rights]))
    names = "change delete link withdraw_link lift_lockout activate deactivate unlink history"
    for name in [*names.split(), "reset_second_factor", "remove_password", "password_change"]:
        assert client.post(address(user, name)).status_code == 403, name
