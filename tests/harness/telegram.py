import json
from collections import Counter
from urllib.request import ProxyHandler, Request, build_opener

from django.conf import settings

from tests.harness.processes import wait_for

direct = build_opener(ProxyHandler({}))


class Telegram:
    """One bot as the simulator sees it. This record, and not the ledger, judges delivery."""

    def __init__(self, telegram_id):
        self.url = f"{settings.TELEGRAM_API_URL}/_sim/bots/{telegram_id}"

    def _call(self, path="", body=None):
        data = None if body is None else json.dumps(body).encode()
        with direct.open(Request(self.url + path, data), timeout=120) as response:
            return json.load(response)

    def configure(self, **changes):
        self._call(body=changes)

    def fail(self, **fault):
        self.configure(faults=[fault])

    def counts(self):
        return Counter(self._call())

    def count(self):
        return self.counts()["received"]

    def received(self):
        return self._call("/received")

    def taps(self):
        return self._call("/taps")

    def copies(self):
        return Counter(message["chat_id"] for message in self.received())

    def texts(self):
        return {message["chat_id"]: message["text"] for message in self.received()}

    def chat(self, chat_id):
        """What the bot has written there."""
        return [m for m in self._call(f"/chats/{chat_id}")["messages"] if not m.get("incoming")]

    def keyboard(self, chat_id):
        return [key for row in self._call(f"/chats/{chat_id}")["keyboard"] for key in row]

    def act(self, chat_id, **action):
        return self._call(f"/chats/{chat_id}", action)

    def ask(self, chat_id, **action):
        """Act, and return the bot's next message."""
        before = len(self.chat(chat_id))
        self.act(chat_id, **action)
        return wait_for(lambda: self.chat(chat_id)[before:])[0]

    def push(self, update):
        return self._call("/updates", update)

    def wait_for(self, count, seconds=60):
        wait_for(lambda: self.count() >= count, seconds)
