import json
import re
import textwrap
from pathlib import Path

from django.test import Client

from broadcasts.features.hooks import hooks
from broadcasts.team.actors import Actor
from subscribers.models import Route
from tests.harness.data import make_staff

_HOW_TO = Path(__file__).parents[2] / "docs" / "how-to" / "team-alerts.md"


def hooked(campaign, user=None):
    return "/hooks/" + hooks.new_secret(campaign, Actor(Route.ADMIN, user or make_staff()))


def post(path, body, **headers):
    text = body if isinstance(body, str) else json.dumps(body)
    return Client().post(path, text, content_type="text/plain", headers=headers)


def alert_text():
    """The message that the manual advises for Alertmanager."""
    return textwrap.dedent(re.search("```liquid\n(.*?) *```", _HOW_TO.read_text(), re.S)[1])
