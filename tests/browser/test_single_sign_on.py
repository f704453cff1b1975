"""Against a real OpenID provider, through its own login page."""

import json

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from broadcasts.team import login_links
from broadcasts.team.actors import OPERATOR
from tests.harness.data import fresh, make_staff
from tests.harness.logins import PASSWORD, code_of, give_app
from tests.harness.provider import running_provider

pytestmark = pytest.mark.any_database
ROLES = json.dumps({"marketing": "Editor", "leads": "Manager"})


@pytest.fixture
def provider(db, install, tmp_path):
    with running_provider(tmp_path, f"{install.url}/admin/login/sso/callback/") as running:
        yield running


@pytest.fixture
def sign_in(browser, install):
    def at_provider(name, path="/admin/", button="Continue with Sample ID", session=None):
        page = browser.new_page(base_url=install.url)
        if session:
            page.context.add_cookies([{"name": "sessionid", "value": session, "url": install.url}])
        page.goto(path)
        page.get_by_role("button", name=button).click()
        page.fill("#username", name)
        page.fill("#password", PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Continue").click()
        page.wait_for_url(f"{install.url}/**")
        return page

    yield at_provider
    for context in browser.contexts:
        context.close()


def roles(user):
    return [role.name for role in user.groups.all()]


def test_groups_decide_at_every_sign_in_and_a_name_links_nothing(provider, install, sign_in):
    namesake = make_staff(name="ann")
    User.objects.update(email="ann@example.org")
    provider.add("ann", ["visitors"])
    install.web(**provider.settings, TELECAST_OIDC_ROLES=ROLES)

    expect(sign_in("ann").get_by_role("alert")).to_contain_text("has no access")
    assert list(User.objects.all()) == [namesake]

    provider.set_groups("ann", ["visitors", "leads"])
    first = sign_in("ann", "/admin/broadcasts/auditentry/")
    expect(first).to_have_url("/admin/broadcasts/auditentry/")
    ann = User.objects.get(username="ann-2")
    assert roles(ann) == ["Manager"] and not ann.is_superuser and not ann.has_usable_password()

    provider.set_groups("ann", ["visitors"])
    expect(sign_in("ann").get_by_role("alert")).to_contain_text("has no access")
    first.reload()
    assert roles(ann) == [] and "/login/" in first.url and User.objects.count() == 2


def test_an_account_is_linked_by_invitation_or_from_inside(provider, install, sign_in, login):
    invited, present = make_staff("Sender", name="bo"), make_staff("Viewer", name="cy")
    invited.set_unusable_password()
    invited.save()
    invitation = login_links.make(invited, OPERATOR)
    for name in ("robert", "cyrus"):
        provider.add(name, ["marketing"])
    install.web(**provider.settings)

    expect(sign_in("robert", invitation).locator("#account")).to_contain_text("bo")
    assert roles(invited) == ["Sender"] and not login_links.find(invitation.split("/")[-2])

    session = login(present).cookies["sessionid"].value
    linked = sign_in("cyrus", "/admin/security/", "Link my account", session)
    expect(linked.locator("#sso")).to_contain_text("You can log in with Sample ID")

    give_app(fresh(present))
    page = sign_in("cyrus")
    page.fill("[name=code]", code_of())
    page.keyboard.press("Enter")
    expect(page.locator("#account")).to_contain_text("cy")
    assert User.objects.count() == 2
