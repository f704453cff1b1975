"""Follows docs/how-to/order-updates.md with a real site, web server and worker."""

import re

import httpx
import pytest

from broadcasts.bot import telegram_setup
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import keys
from tests.harness import manual
from tests.harness.data import make_bot
from tests.harness.direct import published
from tests.harness.processes import free_port, is_listening, wait_for

GUIDE = "docs/how-to/order-updates.md"
SECRET = "whsec_b2YgdGhlIHNhbXBsZSBzaG9wIG9ubHku"


@pytest.mark.slow
def test_from_the_button_to_the_receipt(install, web, tmp_path):
    bot, port = make_bot(username="your_bot"), free_port()
    site = f"http://127.0.0.1:{port}"
    install.worker(TELECAST_ALLOWED_NETWORKS="127.0.0.1")
    telegram_setup.switch_updates(bot, "webhook", OPERATOR)
    published(bot, manual.blocks(GUIDE, "liquid")[0], pk=7, service=True)
    bot.webhooks.create(
        url=f"{site}/telegram/news", topics=["consent"], encrypted_secret=keys.encrypt(SECRET)
    )
    key = api_keys.create("Shop", [bot], ["audience", "message", "service"], OPERATOR)[1]
    code = "\n".join(manual.blocks(GUIDE, "python"))
    (tmp_path / "guide.py").write_text(code.replace("https://telecast.example.org", install.url))
    (tmp_path / "account.html").write_text(manual.blocks(GUIDE, "html")[0])
    shop = ("tests.harness.django_shop", port, tmp_path)
    install.spawn("shop", *shop, may_fork=False, SHOP_KEY=key, SHOP_SECRET=SECRET)
    wait_for(lambda: is_listening(port))

    def connect(chat_id):
        token = re.search(r'value="(\w+)"', customer.get("/").text)[1]
        pressed = customer.post("/telegram/connect", data={"csrfmiddlewaretoken": token})
        start, _equals, code = pressed.headers["Location"].partition("=")
        assert start == "https://t.me/your_bot?start"
        assert "connected" in bot.telegram.ask(chat_id, text=f"/start {code}")["text"]

    def receipts():
        return [(m["chat_id"], m["text"]) for m in bot.telegram.received() if "order" in m["text"]]

    with httpx.Client(base_url=site, trust_env=False, timeout=60) as customer:
        assert "come to you in Telegram" not in customer.get("/register/sample").text
        customer.get("/pay/1041").raise_for_status()
        connect(5012345671)
        wait_for(lambda: "come to you in Telegram" in customer.get("/").text)
        for _press in range(2):
            customer.get("/pay/1042").raise_for_status()
        wait_for(receipts)
        connect(5012345672)
        customer.get("/pay/1043").raise_for_status()
        wait_for(lambda: len(receipts()) > 1)
        assert customer.post("/telegram/news", json={"external_id": "1"}).status_code == 403

    assert receipts() == [
        (5012345671, "Your order 1042 has been paid."),
        (5012345672, "Your order 1043 has been paid."),
    ]
    (mail,) = (tmp_path / "mail").iterdir()
    assert "Your order 1041 has been paid." in mail.read_text()
