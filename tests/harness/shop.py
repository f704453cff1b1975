from contextlib import suppress

import httpx

from broadcasts.models import ApiKey
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from tests.harness.processes import wait_for


class Shop(httpx.Client):
    """A program that calls a running install's API, with every right and no limit to speak of."""

    def __init__(self, install, bot):
        key, secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), OPERATOR)
        ApiKey.objects.filter(pk=key.pk).update(requests_per_minute=100_000)
        self.bot = bot
        super().__init__(
            base_url=f"{install.url}/api/v1",
            headers={"Authorization": f"Bearer {secret}"},
            trust_env=False,
            timeout=60,
        )

    def message(self, campaign, chat_id, order):
        body = {"chat_id": chat_id, "data": {"order": order}}
        path = f"/campaigns/{campaign.pk}/messages"
        return self.post(path, json=body, headers={"Idempotency-Key": f"order-{order}"})

    def batch(self, campaign, chat_ids_by_order):
        messages = [
            {"key": f"order-{order}", "chat_id": chat_id, "data": {"order": order}}
            for order, chat_id in chat_ids_by_order.items()
        ]
        answer = self.post(f"/campaigns/{campaign.pk}/messages/batch", json={"messages": messages})
        return answer.raise_for_status().json()["items"]

    def event(self, chat_id, name, **more):
        body, key = {"chat_id": chat_id, "name": name, **more}, f"{name}-{chat_id}"
        path = f"/bots/{self.bot.username}/events"
        return self.post(path, json=body, headers={"Idempotency-Key": key})

    def until_answered(self, call):
        def has_reply():
            with suppress(httpx.TransportError):
                return call().is_success

        wait_for(has_reply, 120, every=0.3)
