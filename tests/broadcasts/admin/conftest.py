import pytest

from tests.harness.furniture import furnished


@pytest.fixture
def furnish(db):
    return furnished
