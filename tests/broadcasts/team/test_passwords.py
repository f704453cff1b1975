"""A password that others may know stops working: one that was reset, or printed."""

import re
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User

from broadcasts.management import stack
from broadcasts.models import AuditEntry, PrintedPassword
from broadcasts.runtime.admin_urls import address
from broadcasts.team import login_links
from broadcasts.team.actors import OPERATOR
from tests.harness import logins
from tests.harness.logins import after_password, code_of, give_app, is_inside, with_password

pytestmark = pytest.mark.any_database
NEW, CHOOSING = "another long password", "/admin/login/new-password/"


@pytest.fixture(autouse=True)
def quick_hashers(db, settings):
    settings.PASSWORD_HASHERS = logins.QUICK_HASHERS


def chosen(password=NEW):
    return {"new_password1": password, "new_password2": password}


def link_in(page):
    return re.search(r'id="secret"[^>]*>([^<]+)', page.text)[1]


def printed():
    return stack.new_login().split()[-1]


def test_a_reset_ends_the_password_and_the_sessions_at_once(admin, client):
    ann, theirs = with_password("Editor"), after_password()
    assert is_inside(theirs)

    link = link_in(admin.post(address(ann, "link")))

    assert not is_inside(theirs) and not is_inside(after_password())
    assert "Choose a new password" in client.get(link).text
    client.post(link, chosen())
    assert is_inside(after_password(password=NEW))


def test_a_reset_ends_a_login_that_waits_for_its_second_factor():
    give_app(ann := with_password())
    halfway = after_password()

    login_links.make(ann, OPERATOR)
    halfway.post("/admin/login/second-factor/", {"code": code_of()})

    assert not is_inside(halfway)


def test_the_only_superuser_gets_their_own_link():
    ann, own = with_password(), after_password()

    link = link_in(own.post(address(ann, "link")))

    assert not is_inside(own)
    own.post(link, chosen())
    assert is_inside(own)


@pytest.mark.parametrize("needs_second_factor", [False, True])
def test_a_printed_password_only_lets_a_new_one_be_chosen(settings, needs_second_factor):
    settings.TELECAST_REQUIRE_SECOND_FACTOR = needs_second_factor
    password = printed()
    owner, reader = after_password("admin", password), after_password("admin", password)
    for path in ("/admin/", "/admin/security/app/", address(User, "add")):
        assert owner.get(path).url == owner.post(path).url == CHOOSING
    assert "is the one that was printed" in owner.post(CHOOSING, chosen(password)).text

    owner.post(CHOOSING, chosen())

    assert owner.get("/admin/security/").status_code == 200
    assert is_inside(owner) != needs_second_factor
    assert reader.post(CHOOSING, chosen("a reader's choice")).url.startswith("/admin/login/?")
    assert owner.post(CHOOSING, chosen("a second choice")).url == "/admin/"
    assert User.objects.get().check_password(NEW)
    assert AuditEntry.objects.filter(action="password").last().who == "admin"


def test_the_demo_keeps_its_printed_password(settings):
    settings.TELECAST_DEMO = True

    assert is_inside(after_password("admin", printed()))


@pytest.mark.parametrize("was_changed", [False, True])
def test_an_upgrade_finds_a_first_password_that_is_still_in_use(was_changed):
    password, _colleague = printed(), with_password()
    PrintedPassword.objects.all().delete()
    if was_changed:
        form = chosen() | {"old_password": password}
        after_password("admin", password).post("/admin/password_change/", form)

    upgrade = import_module("broadcasts.migrations.0036_known_writers_and_first_password")
    upgrade.mark_the_first_password(apps, None)

    assert is_inside(after_password("admin", NEW if was_changed else password)) == was_changed
    assert is_inside(after_password())
