"""Gets a feed from its server, within bounds of time, size and redirects."""

import time
import zlib
from dataclasses import dataclass
from urllib.parse import urljoin

from broadcasts.features.feeds import parser
from broadcasts.runtime import outbound
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

SECONDS = 15
MOST_MEGABYTES = 5
MOST_REDIRECTS = 5

_MOST_BYTES = MOST_MEGABYTES * 2**20
_REDIRECTS = (301, 302, 303, 307, 308)
_NOT_MODIFIED = 304
_HEADERS = {
    "Accept": (
        "application/atom+xml, application/rss+xml, application/feed+json, "
        "application/xml;q=0.9, */*;q=0.1"
    ),
    "Accept-Encoding": "gzip",
}
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


@dataclass(frozen=True)
class Fetched:
    document: parser.Document
    validators: dict[str, str]


def fetch(address: str) -> Fetched:
    return _read(*_get(address, {}))


def fetch_if_changed(address: str, validators: dict[str, str]) -> Fetched | None:
    address, response = _get(address, validators)
    return None if validators and response.status == _NOT_MODIFIED else _read(address, response)


def _get(address: str, validators: dict[str, str]) -> tuple[str, outbound.Response]:
    """The response, after the address that gave it. Each redirect passes the guard anew."""
    deadline = time.monotonic() + SECONDS
    for _request in range(1 + MOST_REDIRECTS):
        outbound.check(address)
        try:
            response = outbound.request(
                "GET",
                address,
                _HEADERS | validators,
                seconds=deadline - time.monotonic(),
                most_bytes=_MOST_BYTES + 1,
            )
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                return address, response
            address = urljoin(address, response.headers["Location"])
        except outbound.NoResponse as failure:
            raise Refusal(phrases.of(failure.problem.label)) from None
        except ValueError:
            raise Refusal(phrases.of(outbound.Problem.BAD_RESPONSE.label)) from None
    raise Refusal(_("The address redirects more than %d times.") % MOST_REDIRECTS)


def _read(address: str, response: outbound.Response) -> Fetched:
    if response.status != 200:
        raise Refusal(_("The server answered with status %d.") % response.status)
    body = response.body
    if body.startswith(b"\x1f\x8b") and len(body) <= _MOST_BYTES:
        try:
            body = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, _MOST_BYTES + 1)
        except zlib.error:
            raise Refusal(phrases.of(outbound.Problem.BAD_RESPONSE.label)) from None
    if len(body) > _MOST_BYTES:
        raise Refusal(_("A feed may have at most %d MB.") % MOST_MEGABYTES)
    headers = {
        "content-type": response.headers.get("Content-Type", ""),
        "content-location": address,
    }
    validators = {
        asking: value
        for giving, asking in _VALIDATORS.items()
        if (value := response.headers.get(giving)) and value.isascii() and value.isprintable()
    }
    return Fetched(parser.parse(body, headers), validators)
