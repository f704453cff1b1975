"""Requests to addresses that staff type in, which must not reach the operator's own network.

A name is looked up once, and the connection goes to the very address that was checked, so a name
that changes its address gains nothing. Neither a redirect nor a proxy is used.
"""

import socket
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpcore
import httpx
from django.conf import settings
from django.db.models import TextChoices

from subscribers.errors import Refusal
from subscribers.phrases import gettext_lazy as _

_GLOBAL_V6 = ip_network("2000::/3")
_TRANSLATED_V4 = ip_network("64:ff9b::/96")
# Python's own list of special networks lacks parts of these in some versions.
_SPECIAL = (ip_network("192.0.0.0/24"), ip_network("2001::/23"), ip_network("2002::/16"))


class Problem(TextChoices):
    PRIVATE = (
        "private",
        _("The address is private. The operator can allow it in TELECAST_ALLOWED_NETWORKS."),
    )
    UNKNOWN_HOST = "unknown_host", _("No server has that name.")
    NO_CONNECTION = "no_connection", _("The server takes no connection.")
    CERTIFICATE = "certificate", _("No secure connection was made: check its certificate.")
    TIMEOUT = "timeout", _("The server did not answer in time.")
    BAD_RESPONSE = "bad_answer", _("The server broke off, or its answer was not HTTP.")


class NoResponse(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.value)
        self.problem = problem


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx.Headers
    body: bytes


def is_allowed(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _TRANSLATED_V4:
            return is_allowed(IPv4Address(address.packed[-4:]))
        is_public = address.is_global and address in _GLOBAL_V6
    else:
        is_public = address.is_global and not address.is_multicast
    if is_public and not any(address in network for network in _SPECIAL):
        return True
    return any(address in network for network in settings.TELECAST_ALLOWED_NETWORKS)


def check(address: str) -> None:
    """Refuses what can be seen to be wrong without the network. `request` checks each name."""
    try:
        url = httpx.URL(address)
        host = url.raw_host.decode()
        host.encode("idna")  # as the look-up does, which refuses an empty or overlong part
        is_web = url.scheme in ("http", "https") and host and "%" not in host
    except (httpx.InvalidURL, ValueError):
        is_web = False
    if not is_web or not (url.port is None or 0 < url.port < 2**16) or len(address.split()) > 1:
        raise Refusal(_("Give a whole address, such as https://example.org/news."))
    if url.userinfo:
        raise Refusal(_("An address cannot hold a user name or a password."))
    with suppress(NoResponse):
        numbers = _look_up("127.0.0.1" if host == "localhost" else host, socket.AI_NUMERICHOST)
        if not any(map(is_allowed, numbers)):
            raise Refusal(Problem.PRIVATE.label)


def request(
    method: str,
    address: str,
    headers: Mapping[str, str],
    content: bytes = b"",
    seconds: float = 5,
    most_bytes: int = 0,
) -> Response:
    """Calls an address that `check` has accepted. It reads only `most_bytes` of the body.

    `seconds` is for all that follows the name's look-up, however slowly the bytes arrive.
    """
    url = httpx.URL(address)
    target = httpcore.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )
    sent = {"Host": url.netloc.decode(), "User-Agent": "Telecast", **headers}
    try:
        with (
            httpcore.ConnectionPool(_trusted(), network_backend=_Guard(seconds)) as pool,
            pool.stream(method, target, headers=list(sent.items()), content=content) as response,
        ):
            body, chunks = bytearray(), response.iter_stream()
            while len(body) < most_bytes and (chunk := next(chunks, None)) is not None:
                body += chunk
            return Response(
                response.status, httpx.Headers(response.headers), bytes(body[:most_bytes])
            )
    except httpcore.TimeoutException:
        raise NoResponse(Problem.TIMEOUT) from None
    except (httpcore.NetworkError, httpcore.ProtocolError):
        raise NoResponse(Problem.BAD_RESPONSE) from None


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()  # it also follows SSL_CERT_FILE


def _look_up(host: str, flags: int = 0) -> list[IPv4Address | IPv6Address]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    except OSError:
        raise NoResponse(Problem.UNKNOWN_HOST) from None
    return [ip_address(entry[4][0]) for entry in found]


class _Guard(httpcore.NetworkBackend):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def connect_tcp(
        self, host: str, port: int, *args: object, **kwargs: object
    ) -> httpcore.NetworkStream:
        allowed = list(filter(is_allowed, _look_up(host)))
        deadline, problem = time.monotonic() + self._seconds, Problem.PRIVATE
        for tried, address in enumerate(allowed):
            # One address that is silent must leave time for the others.
            share = _left(deadline) / (1 if tried == len(allowed) - 1 else 2)
            try:
                stream = httpcore.SyncBackend().connect_tcp(str(address), port, share)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                problem = Problem.NO_CONNECTION
            else:
                return _Timed(stream, deadline)
        raise NoResponse(problem)


class _Timed(httpcore.NetworkStream):
    """httpcore's own limits start again with each byte that arrives."""

    def __init__(self, stream: httpcore.NetworkStream, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _left(self._deadline))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, _left(self._deadline))

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        try:
            secure = self._stream.start_tls(ssl_context, server_hostname, _left(self._deadline))
        except httpcore.ConnectError:
            raise NoResponse(Problem.CERTIFICATE) from None
        return _Timed(secure, self._deadline)


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise httpcore.TimeoutException
    return left
