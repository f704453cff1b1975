import pytest

from broadcasts.bot import telegram_setup
from broadcasts.team.actors import OPERATOR
from tests.harness.data import make_bot


@pytest.fixture
def listening(worker, web, poller):
    def bot_in(mode):
        bot = make_bot()
        telegram_setup.switch_updates(bot, mode, OPERATOR)
        return bot

    return bot_in
