"""What follows from the provider's answer. tests/browser has the way there and back."""

import pytest
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from django.contrib.auth.models import User

from broadcasts.admin.logins import provider
from broadcasts.runtime.admin_urls import address
from broadcasts.team import accounts, login_links, single_sign_on
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.data import fresh, make_staff
from tests.harness.logins import after_password, is_inside, with_password
from tests.harness.processes import free_port

pytestmark = pytest.mark.any_database


@pytest.fixture(autouse=True)
def issuer(db, settings):
    settings.TELECAST_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"  # where nothing listens
    settings.TELECAST_OIDC_ROLES = {"marketing": "Editor", "it": "superuser", "old": "Gone"}
    return settings.TELECAST_OIDC_ISSUER


def claims(*groups, sub="7"):
    return {"sub": sub, "preferred_username": "ann", "groups": list(groups)}


def test_a_stranger_gets_nothing(settings):
    for given in (claims(), claims("old"), {"sub": "7", "groups": "marketing-interns"}):
        with pytest.raises(Refusal):
            single_sign_on.sign_in(given)
    settings.TELECAST_OIDC_ROLES = {}
    with pytest.raises(Refusal):
        single_sign_on.sign_in(claims("marketing"))
    assert not User.objects.exists()


def test_another_issuers_subject_is_someone_else(settings):
    first = single_sign_on.sign_in(claims("marketing"))
    settings.TELECAST_OIDC_ISSUER += "/other"

    assert single_sign_on.sign_in(claims("marketing")) != first


def test_groups_make_and_unmake_superusers_but_for_the_last():
    ann = single_sign_on.sign_in(claims("it"))
    assert single_sign_on.sign_in(claims("marketing")).is_superuser

    make_staff()

    assert not single_sign_on.sign_in(claims("marketing")).is_superuser
    assert fresh(ann).groups.get().name == "Editor"


def test_the_staff_page_leaves_roles_to_the_provider(admin):
    ann = single_sign_on.sign_in(claims("marketing"))

    admin.post(address(ann), {"username": "anna", "all_bots": "on", "is_superuser": "on"})

    assert (fresh(ann).username, ann.is_superuser, ann.groups.count()) == ("anna", False, 1)


def test_a_refused_link_spends_no_invitation_and_takes_no_role():
    single_sign_on.sign_in(claims("marketing"))
    login_links.make(bo := make_staff("Sender"), OPERATOR)

    for given in (claims("marketing"), claims(sub="8")):  # someone else's, and without a role
        with pytest.raises(Refusal):
            single_sign_on.accept_invitation(bo.login_link.digest, given)

    assert fresh(bo).login_link and bo.groups.get().name == "Sender"


def test_a_token_for_another_sign_in_is_refused(issuer):
    token = {"iss": issuer, "sub": "7", "nonce": "n"}
    assert provider._claims({"id_token": token, "userinfo": {"sub": "7"}}, "n") == token
    for wrong in ({"iss": f"{issuer}/other"}, {"sub": "8"}, {"nonce": "m"}):
        with pytest.raises(OAuth2Error):
            provider._claims({"id_token": token | wrong, "userinfo": {"sub": "7"}}, "n")


@pytest.mark.parametrize("is_vouched_for", [False, True])
def test_a_required_factor_is_left_to_the_provider_only_if_so_set(
    settings, client, monkeypatch, is_vouched_for
):
    settings.TELECAST_REQUIRE_SECOND_FACTOR = True
    settings.TELECAST_OIDC_HAS_SECOND_FACTOR = is_vouched_for
    single_sign_on.link(ann := with_password("Viewer"), given := claims("marketing"))
    monkeypatch.setattr(provider, "finish", lambda request: provider._admit(request, given, {}, ""))

    client.get("/admin/login/sso/callback/")

    assert is_inside(client) == is_vouched_for and not is_inside(after_password())
    accounts.deactivate(ann, [], OPERATOR)
    assert "is deactivated" in client.get("/admin/login/sso/callback/", follow=True).text


def test_a_provider_that_is_down_is_said_to_be(client):
    assert "did not work" in client.post("/admin/login/sso/", follow=True).text
    assert "did not work" in client.get("/admin/login/sso/callback/?code=1", follow=True).text
