"""The one place that calls Telegram: python-telegram-bot over aiohttp."""

import time
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import aiohttp
import pydantic_core
import telegram
from telegram.request import BaseRequest, RequestData

from broadcasts.botapi import server_files
from broadcasts.botapi.connectors import NotConnected, connector, has_connected
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome, Verdict, classify
from broadcasts.botapi.tokens import redact
from broadcasts.botapi.uploads import Upload

# Telegram may sit on a request for 8 s before it delivers it.
REPLY_SECONDS = 30
UPLOAD_SECONDS = 150
CONNECT_SECONDS = 5

NOT_SERVED = Outcome(Verdict.UNKNOWN, "the server does not serve the file")
_TOO_LARGE = Outcome(Verdict.TOO_LARGE, "file is too big")

# The typed methods would read a string that names a local file as an upload, and spend
# more time building Message objects than sending.
warnings.filterwarnings("ignore", message=r"Please use 'Bot\.")


class Client:
    """Calls the Bot API for any number of bots. It belongs to one event loop."""

    def __init__(self, api_url: str, proxy_url: str = "", directory: Path | None = None) -> None:
        """`directory` is that of a self-hosted server."""
        self._api_url, self._directory = api_url, directory
        self._transport = _Transport(proxy_url)
        self._bots: dict[str, telegram.Bot] = {}

    async def __aenter__(self) -> Self:
        await self._transport.initialize()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._transport.shutdown()

    async def call(
        self, token: str, method: str, params: Json, wait: float = REPLY_SECONDS
    ) -> Outcome:
        """Make one request, and never repeat it. Every failure comes back as an outcome."""
        has_connected.set(False)
        try:
            await self._bot(token).do_api_request(method, _arguments(params), read_timeout=wait)
        except _Ended as end:
            return end.outcome
        except Exception as error:
            # Without a connection, the request could not even be built from what it was given.
            verdict = Verdict.UNKNOWN if has_connected.get() else Verdict.CONTENT_REJECTED
            return Outcome(verdict, _describe(error))
        raise AssertionError("the transport ends every request with its outcome")

    async def download(self, token: str, file_id: str, most_bytes: int) -> Outcome:
        """The result is the file's content. Its address holds the token, and never leaves here."""
        found = await self.call(token, "getFile", {"file_id": file_id})
        if "file is too big" in found.description:
            return _TOO_LARGE
        if "file_id" in found.description and "temporarily" not in found.description:
            return Outcome(Verdict.FILE_REFUSED, found.description)
        if not found.accepted:
            return found
        if not (isinstance(found.result, dict) and (path := found.result.get("file_path"))):
            return Outcome(Verdict.FILE_REFUSED, "no file_path")
        with suppress(OSError):  # a web server in front of it may still serve the file
            if stored := server_files.on_disk(path, token, self._directory):
                if stored.stat().st_size > most_bytes:
                    return _TOO_LARGE
                return Outcome(Verdict.ACCEPTED, result=stored.read_bytes())
        address = f"{self._api_url}/file/bot{token}/{server_files.inner_path(path, token)}"
        return await self._transport.fetch(address, most_bytes)

    def _bot(self, token: str) -> telegram.Bot:
        if token not in self._bots:
            self._bots[token] = telegram.Bot(
                token,
                base_url=f"{self._api_url}/bot",
                request=self._transport,
                get_updates_request=self._transport,
            )
        return self._bots[token]


def _arguments(params: Json) -> Json:
    arguments = dict(params)
    for name, value in params.items():
        if isinstance(value, Upload):
            arguments[name] = telegram.InputFile(value.content, value.name)
        elif name == "media" and isinstance(value, list):
            # In a list under this name, python-telegram-bot takes only its own objects.
            arguments[name] = [
                telegram.InputMedia(item["type"], item["media"], api_kwargs=item) for item in value
            ]
        elif name == "media":  # and it would look for a list in any `media` that is not text
            arguments[name] = telegram.InputMedia(value["type"], value["media"], api_kwargs=value)
    return arguments


class _Ended(telegram.error.TelegramError):
    """Carries an outcome past python-telegram-bot, which would parse the response again,
    and whose own exceptions drop the status."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.description)
        self.outcome = outcome


class _Transport(BaseRequest):
    """The default httpx transport slows to about 100 requests/s with many in flight."""

    def __init__(self, proxy_url: str) -> None:
        self._proxy_url = proxy_url

    @property
    def read_timeout(self) -> float:
        return REPLY_SECONDS

    async def initialize(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=connector(self._proxy_url), cookie_jar=aiohttp.DummyCookieJar()
        )

    async def shutdown(self) -> None:
        await self._session.close()

    async def fetch(self, url: str, most_bytes: int) -> Outcome:
        timeout = aiohttp.ClientTimeout(total=UPLOAD_SECONDS, connect=CONNECT_SECONDS)
        content = bytearray()
        try:
            async with self._session.get(url, timeout=timeout, allow_redirects=False) as response:
                if response.status == 404:
                    return NOT_SERVED
                if response.status != 200:
                    return Outcome(Verdict.UNKNOWN, f"status {response.status}")
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > most_bytes:
                        return _TOO_LARGE
        except (NotConnected, aiohttp.ClientError, TimeoutError) as error:
            return Outcome(Verdict.UNKNOWN, _describe(error))
        return Outcome(Verdict.ACCEPTED, result=bytes(content))

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        assert request_data is not None
        content: aiohttp.FormData | aiohttp.BytesPayload
        if request_data.contains_files:
            content, timeout = _form(request_data), _timeout(UPLOAD_SECONDS)
        else:  # JSON where it can be: building a form cost a quarter of a request's time
            as_json = pydantic_core.to_json(request_data.parameters)
            content = aiohttp.BytesPayload(as_json, content_type="application/json")
            timeout = _timeout(read_timeout)
        began = time.monotonic()
        try:
            async with self._session.post(
                url, data=content, timeout=timeout, allow_redirects=False
            ) as response:
                body = await response.read()
        except (NotConnected, aiohttp.ClientError, TimeoutError) as error:
            verdict = Verdict.UNKNOWN if has_connected.get() else Verdict.NEVER_LEFT
            raise _Ended(Outcome(verdict, _describe(error))) from None
        raise _Ended(classify(response.status, body, time.monotonic() - began))


@lru_cache(16)
def _timeout(reply_seconds: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=CONNECT_SECONDS + reply_seconds, connect=CONNECT_SECONDS)


def _form(request_data: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(request_data.json_parameters, quote_fields=False)
    for field, (name, content, content_type) in request_data.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=content_type)
    return form


def _describe(error: Exception) -> str:
    return redact(str(error))[:300] or "no answer in time"
