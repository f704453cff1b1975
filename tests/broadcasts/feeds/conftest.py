from ipaddress import ip_network

import pytest

from tests.harness.feeds import site


@pytest.fixture
def blog(settings):
    settings.TELECAST_ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    with site() as running:
        yield running
