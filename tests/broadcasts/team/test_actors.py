import re

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied

from broadcasts.team.actors import OPERATOR, Actor
from subscribers.models import Route
from tests.harness.data import fresh, make_campaign, make_staff, start
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database


def test_a_deleted_user_is_no_actor(bot):
    user = make_staff("Sender")
    run = start(make_campaign(bot), Actor.of_user(Route.ADMIN, user))
    user.delete()

    for gone in (user, fresh(run).started_by, AnonymousUser()):
        with pytest.raises(PermissionDenied):
            Actor.of_user(Route.ADMIN, gone)
    with pytest.raises(PermissionDenied):
        Actor.of_key(None)


def test_no_other_module_builds_an_actor_unchecked():
    sources = [path for name in ("broadcasts", "config") for path in (ROOT / name).rglob("*.py")]

    builders = [path.name for path in sources if re.search(r"\bActor\(", path.read_text())]

    assert builders == ["actors.py"]


def test_only_the_named_system_actors_act_without_a_user_or_a_key(bot):
    nobody = Actor(Route.COMMAND)

    assert not nobody.may("broadcasts.view_campaign") and not nobody.bots().exists()
    with pytest.raises(PermissionDenied):
        start(make_campaign(bot), nobody)
    assert start(make_campaign(bot), OPERATOR)
