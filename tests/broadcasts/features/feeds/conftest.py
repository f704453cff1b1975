from ipaddress import ip_network

import pytest

from broadcasts.models import Schedule
from tests.harness.api import caller
from tests.harness.data import make_campaign
from tests.harness.feeds import DIGEST, YEARLY, post, site


@pytest.fixture
def blog(settings):
    settings.TELECAST_ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    with site() as running:
        yield running


@pytest.fixture
def plan(bot, blog):
    blog.posts = [post(n) for n in range(5)]

    def make(text=DIGEST, campaign=None, **fields):
        campaign = campaign or make_campaign(bot, text)
        body = YEARLY | {"feed": blog.url} | fields
        answer = caller(bot)(f"POST /campaigns/{campaign.pk}/schedules", body)
        assert answer.status_code == 201, answer.text
        return Schedule.objects.get(pk=answer.json()["id"])

    return make
