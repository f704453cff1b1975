"""The Bot API client, as the settings configure it."""

import asyncio

from django.conf import settings

from broadcasts.botapi.client import Client
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome


def client() -> Client:
    return Client(settings.TELEGRAM_API_URL, settings.TELEGRAM_PROXY_URL, settings.TELEGRAM_API_DIR)


def call_once(token: str, method: str, params: Json) -> Outcome:
    """One request from synchronous code."""

    async def call() -> Outcome:
        async with client() as api:
            return await api.call(token, method, params)

    return asyncio.run(call())
