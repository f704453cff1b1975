import pytest

from broadcasts.botapi.outcomes import Verdict
from broadcasts.runtime import telegram_client
from tests.harness.processes import Process, free_port, is_listening, program, wait_for
from tests.harness.receiver import receiver

pytestmark = pytest.mark.any_database


def socks5(port, folder):
    options = ["-i", "127.0.0.1", "-p", port, "-u", "sample", "-P", "secret"]
    return [program("microsocks", "microsocks"), *options]


def http(port, folder):
    (folder / "conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth sample secret\n")
    return [program("tinyproxy", "tinyproxy-bin"), "-d", "-c", folder / "conf"]


@pytest.mark.parametrize("kind", [socks5, http])
def test_messages_go_through_the_proxy_and_never_leave_without_it(bot, settings, tmp_path, kind):
    def send(password):
        settings.TELEGRAM_PROXY_URL = f"{kind.__name__}://sample:{password}@127.0.0.1:{port}"
        outcome = telegram_client.call_once(bot.token, "sendMessage", {"chat_id": 1, "text": "Hi"})
        assert password not in outcome.description
        return outcome.verdict

    port = free_port()
    proxy = Process(kind(port, tmp_path), tmp_path / "log")
    try:
        wait_for(lambda: is_listening(port))
        verdicts = [send("secret"), send("mistyped")]
    finally:
        proxy.kill()

    assert [*verdicts, send("secret")] == [Verdict.ACCEPTED, Verdict.NEVER_LEFT, Verdict.NEVER_LEFT]
    assert bot.telegram.count() == 1


def test_a_self_hosted_server_may_sit_under_a_path(settings):
    with receiver() as server:
        settings.TELEGRAM_API_URL = f"{server.url}/telegram"
        telegram_client.call_once("1:a", "getMe", {})

    assert [call.path for call in server.calls] == ["/telegram/bot1:a/getMe"]
