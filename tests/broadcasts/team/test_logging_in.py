"""Second factors, links and lockouts. tests/browser has passkeys and single sign-on."""

import re
from datetime import timedelta
from io import StringIO

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client, RequestFactory
from django.urls import get_resolver
from django.utils import timezone

from broadcasts.models import AuditEntry, LoginLink
from broadcasts.runtime.admin_urls import address
from broadcasts.team import lockouts, login_links
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness import logins
from tests.harness.at_once import at_once
from tests.harness.logins import KEY, after_password, code_of, give_app, is_inside, with_password
from tests.upgrades.surface import _routes

ASKING, NEW = "/admin/login/second-factor/", "another long password"
CHOSEN = {"new_password1": NEW, "new_password2": NEW}


@pytest.fixture(autouse=True)
def ann(db, settings):
    settings.PASSWORD_HASHERS = logins.QUICK_HASHERS
    return with_password()


def staff(*arguments):
    call_command("staff", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue().strip()


def later(**time):
    return time_machine.travel(timezone.now() + timedelta(**time))


def after_code(code):
    client = after_password()
    client.answer = client.post(ASKING, {"code": code})
    return client


def test_a_code_and_a_recovery_code_each_work_once(ann):
    recovery, code = give_app(ann)[0], code_of()

    assert not is_inside(after_password()) and not is_inside(after_code("000000"))
    assert is_inside(after_code(f"{code[:3]} {code[3:]}")) and not is_inside(after_code(code))
    assert is_inside(after_code(recovery)) and not is_inside(after_code(recovery))
    assert KEY not in str(Authenticator.objects.values_list("data"))


@pytest.mark.any_database
@pytest.mark.slow
@pytest.mark.parametrize("case", ["asked for it", "must set one up", "logged in before it"])
def test_no_route_lets_a_password_alone_in(ann, settings, case, caplog):
    """Every route answers a superuser's password as it answers a stranger, or sends them away."""
    caplog.set_level("ERROR", "django.request")
    settings.TELECAST_METRICS_TOKEN = "token"
    settings.TELECAST_REQUIRE_SECOND_FACTOR = case == "must set one up"
    if case == "asked for it":
        give_app(ann)
    client, stranger = after_password(), Client()
    if case == "logged in before it":
        give_app(ann)
    routes = {line.removeprefix("route ") for line in _routes(get_resolver().url_patterns, "/")}
    paths = {re.sub(r"\(.*\)|<.*?>", "1", route).replace("^", "").rstrip("$") for route in routes}
    own = {"/admin/logout/", "/admin/login/again/", ASKING}
    if case == "must set one up":
        own |= {"/admin/login/", *(path for path in paths if path.startswith("/admin/security/"))}
    session = client.session

    for path in sorted(paths - own):
        for method in ("get", "post") if case == "must set one up" else ("get",):
            if case == "logged in before it":  # each refusal ends the session
                session.save(must_create=not session.exists(session.session_key))
                client.cookies["sessionid"] = session.session_key
            answer = getattr(client, method)(path)
            if not answer.get("Location", "").startswith(("/admin/login/", "/admin/security/")):
                assert not path.startswith("/admin/") or path.startswith("/admin/login/"), path
                assert answer.status_code == getattr(stranger, method)(path).status_code, path
            elif case == "logged in before it":
                assert not session.exists(session.session_key) or path == "/", path
    assert len(paths) > 200 and not is_inside(client)
    assert not any("/signup/" in path or "/reset/" in path for path in paths)


@pytest.mark.any_database
def test_a_required_factor_is_set_up_first_and_reset_by_command(ann, settings, login):
    from_before = login(ann)
    settings.TELECAST_REQUIRE_SECOND_FACTOR = True
    with later(hours=1):
        assert from_before.get("/admin/").url == "/admin/login/?next=/admin/"
    client = after_password()
    assert client.get("/admin/").url == "/admin/security/"

    key = re.search(r'id="key"[^>]*>(\w+)', client.get("/admin/security/app/").text)[1]
    client.post("/admin/security/app/", {"code": code_of(key)})

    assert is_inside(client) and "Authenticator app" in staff("list")
    with later(hours=1):
        assert "Log in again" in client.post("/admin/security/app/remove/").text
        assert "tc-codes" not in client.get("/admin/security/codes/").text
    staff("reset_second_factor", "ann")
    assert client.get("/admin/security/").url.startswith("/admin/login/")
    assert after_password().get("/admin/").url == "/admin/security/"
    assert list(AuditEntry.objects.order_by("pk").values_list("who", "detail")) == [
        ("ann", "Authenticator app: Set up"),
        ("ann", "Recovery codes: Set up"),
        ("", "Reset the second factor"),
    ]
    with pytest.raises(CommandError, match="no member of staff"):
        staff("reset_second_factor", "nobody")


@pytest.mark.any_database
def test_flower_does_not_start_unasked_when_a_second_factor_is_required(settings, monkeypatch):
    settings.TELECAST_REQUIRE_SECOND_FACTOR = True
    monkeypatch.setenv("FLOWER_BASIC_AUTH", "name:password")
    with pytest.raises(CommandError, match="--allow-password-alone"):
        call_command("flower")


@pytest.mark.any_database
def test_second_factors_outlive_a_rotation_of_the_key(ann, settings):
    recovery, (old,) = give_app(ann)[0], settings.TELECAST_ENCRYPTION_KEYS
    settings.TELECAST_ENCRYPTION_KEYS = ["new"]
    assert "another encryption key" in after_code(code_of()).answer.text

    settings.TELECAST_ENCRYPTION_KEYS = ["new", old]
    call_command("rotate_key", stdout=StringIO())
    settings.TELECAST_ENCRYPTION_KEYS = ["new"]

    assert is_inside(after_code(code_of())) and is_inside(after_code(recovery))


@pytest.mark.any_database
def test_a_link_works_once_and_only_while_it_is_the_latest_and_young(bot, client):
    first = staff("invite", "bo", "--role", "editor", "--bot", bot.username)
    expired = staff("link", "bo")
    assert client.get(first).status_code == 410 and "Invited" in staff("list")
    LoginLink.objects.update(expires_at=F("expires_at") - timedelta(days=7))
    assert client.get(expired).status_code == 410
    second = staff("link", "bo")
    assert "too short" in client.post(second, {"new_password1": "a", "new_password2": "a"}).text

    client.post(second, CHOSEN)

    assert is_inside(client) and is_inside(after_password("bo", NEW))
    assert Client().post(second, CHOSEN).status_code == 410
    assert f"bo\tEditor\t{bot}\tNot set up\tActive" in staff("list")
    for wrong in (["BO", "--role", "Editor"], ["c d", "--role", "Editor"], ["cy", "--role", "x"]):
        with pytest.raises(CommandError):
            staff("invite", *wrong)
    assert User.objects.count() == 2


@pytest.mark.any_database
def test_a_reset_ends_sessions_and_still_asks_for_the_second_factor(ann, client):
    give_app(ann)
    old = after_code(code_of())

    assert client.post(staff("link", "ann"), CHOSEN).url == ASKING
    assert not is_inside(client) and not is_inside(old)


def test_of_two_uses_of_a_link_at_one_moment_one_wins(ann):
    login_links.make(ann, OPERATOR)
    link = LoginLink.objects.get()

    def use():
        return login_links.set_password(link, NEW)

    assert {type(result) for result in at_once(use, use)} == {User, Refusal}


@pytest.mark.any_database
def test_trying_during_a_lockout_does_not_lengthen_it():
    for _ in range(5):
        after_password(password="wrong")

    with later(minutes=10):
        for password in (logins.PASSWORD, "wrong"):
            answer = after_password(password=password).answer
            assert answer.status_code == 429 and "Try again in 5 min" in answer.text
    with later(minutes=16):
        assert is_inside(after_password())


@pytest.mark.any_database
@pytest.mark.parametrize("way", ["page", "command", "link", "changepassword"])
def test_a_lockout_is_seen_and_lifted(ann, admin, way, monkeypatch):
    for _ in range(5):
        after_password(password="wrong", REMOTE_ADDR="10.1.2.3")
    assert "Locked out at the address 10.1.2.3" in admin.get(address(ann)).text
    assert "Locked out" in admin.get(address(User)).text

    password = logins.PASSWORD if way in ("page", "command") else NEW
    if way == "page":
        admin.post(address(ann, "lift_lockout"))
    elif way == "command":
        staff("unlock", "ann")
    elif way == "link":
        Client().post(staff("link", "ann"), CHOSEN)
    else:
        monkeypatch.setattr("getpass.getpass", lambda prompt: NEW)
        call_command("changepassword", "ann", stdout=StringIO())

    assert is_inside(after_password(password=password, REMOTE_ADDR="10.1.2.3"))


@pytest.mark.any_database
def test_wrong_codes_lock_the_account_whatever_the_address(ann, admin):
    give_app(ann)
    for number in range(5):
        after_password(REMOTE_ADDR=f"10.0.0.{number}").post(ASKING, {"code": "000000"})

    assert "too many wrong codes" in after_code(code_of()).answer.text
    assert "too many wrong codes" in admin.get(address(ann)).text
    admin.post(address(ann, "lift_lockout"))
    assert is_inside(after_code(code_of()))


@pytest.mark.any_database
def test_forged_addresses_buy_only_so_many_guesses(monkeypatch):
    monkeypatch.setattr(lockouts, "MOST_FROM_ALL_ADDRESSES", 7)
    for number in range(7):
        after_password(password="wrong", headers={"X-Forwarded-For": f"10.0.0.{number}"})

    assert after_password().answer.status_code == 429


@pytest.mark.any_database
def test_whose_address_counts(settings):
    for proxies, peer, header, expected in [
        (1, "127.0.0.1", "10.0.0.1, 10.0.0.2", "10.0.0.2"),
        (2, "172.18.0.1", "10.0.0.1, 10.0.0.2, 10.0.0.3", "10.0.0.2"),
        (0, "127.0.0.1", "10.0.0.1", "127.0.0.1"),
        (1, "11.0.0.1", "10.0.0.1", "11.0.0.1"),
        (1, "127.0.0.1", "nonsense", "127.0.0.1"),
        (1, "", "2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"),
    ]:
        settings.TELECAST_PROXY_COUNT = proxies
        request = RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=header)
        assert lockouts.address_of(request) == expected
