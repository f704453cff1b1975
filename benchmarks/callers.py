"""Callers that each make one request after another, and take little of the machine themselves."""

import asyncio
import json
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from statistics import quantiles

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


@dataclass
class Load:
    seconds: float = 0
    waits: list[float] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)

    @property
    def rate(self):
        return len(self.waits) / self.seconds

    @property
    def p99_ms(self):
        return 1000 * quantiles(self.waits, n=100, method="inclusive")[-1]


def request(method, path, body=None, headers=()):
    content = b"" if body is None else json.dumps(body).encode()
    usual = {"Host": "127.0.0.1", "Content-Type": "application/json"}
    every = usual | dict(headers) | {"Content-Length": len(content)}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in every.items())]
    return "\r\n".join([*lines, "", ""]).encode() + content


def call(port, next_request, callers, seconds):
    """A caller whose connection is refused or closed gives up, as when the server stops."""
    load, began = Load(), time.monotonic()

    async def keep_calling():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.monotonic() < began + seconds:
            writer.write(next_request())
            sent_at = time.monotonic()
            load.statuses[await _status(reader)] += 1
            load.waits.append(time.monotonic() - sent_at)
        writer.close()

    async def all_at_once():
        ends = await asyncio.gather(
            *(keep_calling() for _ in range(callers)), return_exceptions=True
        )
        for error in filter(None, ends):
            if not isinstance(error, ConnectionError | asyncio.IncompleteReadError):
                raise error
            load.statuses[0] += 1

    asyncio.run(all_at_once())
    load.seconds = time.monotonic() - began
    return load


async def _status(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(_LENGTH.search(head)[1]))
    return int(head.split()[1])
