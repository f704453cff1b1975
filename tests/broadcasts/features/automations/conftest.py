import pytest

from tests.harness.by_hand import Hand


@pytest.fixture
def hand(bot):
    return Hand(bot)
