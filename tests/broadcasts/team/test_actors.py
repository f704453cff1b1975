import re

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied

from broadcasts.team.actors import Actor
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
