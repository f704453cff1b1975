import time

from broadcasts.runtime.admin_urls import address
from tests.drills.judge import at_most, promise, under_way, unknown
from tests.harness.processes import free_port, is_listening, wait_for
from tests.harness.staff import Staff
from tests.harness.table import Finding


def bad_gateway(install):
    install.worker()
    bot, run = under_way(300)
    # getMe goes on working, which is the worse case: each probe then costs a message.
    bot.telegram.fail(status=502, times=10**6)
    time.sleep(60)
    bot.telegram.configure(faults=[])
    yield promise(bot, run)
    yield at_most("unknown", unknown(run), 60)


def refused(install):
    port = free_port()
    forward = ("forwarder", "tests.harness.forwarder", port, install.simulator_port)
    forwarder = install.spawn(*forward)
    wait_for(lambda: is_listening(port))
    install.worker(TELEGRAM_API_URL=f"http://127.0.0.1:{port}")
    bot, run = under_way(300)
    forwarder.kill()
    time.sleep(60)
    install.spawn(*forward)
    yield promise(bot, run)
    yield at_most("unknown", unknown(run), 60)


def low_limit(install):
    install.worker()
    bot, run = under_way(1000, limit=20)
    yield promise(bot, run)
    counts = bot.telegram.counts()
    yield at_most("requests that got 429", 100 * counts["429"] / counts["sendmessage"], 2, "%")


def long_hold(install):
    install.worker()
    install.web()
    bot, run = under_way(300)
    bot.telegram.fail(status=429, retry_after=3 * 3600)
    wait_for(lambda: bot.telegram.counts()["429"])
    time.sleep(1)
    requests = bot.telegram.counts()["sendmessage"]
    yield promise(*under_way(300))
    yield promise(bot, run, "sending")
    yield at_most("requests during the hold", bot.telegram.counts()["sendmessage"] - requests, 0)
    yield Finding(
        "the report shows the hold", "retry after 10800" in Staff(install).get(address(run)).text
    )
