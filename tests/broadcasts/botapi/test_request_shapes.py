"""Requests have the shape that an independent model of the Bot API gives them."""

from io import StringIO

import pytest
from django.core.management import call_command

from broadcasts.monitoring import selftest
from tests.harness.aiogram_models import check, checked_requests

pytestmark = pytest.mark.any_database


def test_every_request_of_the_self_test_fits_its_model(bot, monkeypatch):
    monkeypatch.setattr(selftest, "PAUSE_SECONDS", {False: 0, True: 0})

    with checked_requests() as methods:
        call_command("selftest", "1", stdout=StringIO())

    assert {"sendMediaGroup", "sendPoll", "editMessageMedia", "copyMessage"} <= set(methods)
    photo = {"type": "photo", "media": "id"}
    for wrong in ({"spoiler": True}, {"has_spoiler": "very"}, {"media": "attach://file"}):
        with pytest.raises((ValueError, AssertionError)):
            check("sendMediaGroup", {"chat_id": 1, "media": [photo, photo | wrong]})
