"""Opens connections, directly or through a proxy, and tells when that is what failed."""

from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp_socks import ProxyConnector


class NotConnected(Exception):
    """Nothing of the request was written."""


# Whether the current request got as far as a connection. Until then, nothing of it has left.
has_connected: ContextVar[bool] = ContextVar("has_connected", default=False)


class _Direct(aiohttp.TCPConnector):
    goal = "the API"

    async def connect(self, *args: Any, **kwargs: Any) -> Any:
        try:
            connection = await super().connect(*args, **kwargs)
        except Exception as error:
            cause = getattr(error, "strerror", None) or str(error) or "no answer in time"
            raise NotConnected(f"no connection to {self.goal}: {cause}") from None
        has_connected.set(True)
        return connection


class _Proxied(_Direct, ProxyConnector):
    goal = "the API through the proxy"


def connector(proxy_url: str) -> aiohttp.TCPConnector:
    if not proxy_url:
        return _Direct(limit=0)
    # The proxy always looks the name up, since a restricted network's DNS may lie.
    return _Proxied.from_url(proxy_url.replace("socks5h://", "socks5://"), rdns=True, limit=0)
