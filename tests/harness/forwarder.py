"""Passes one loopback port on to another, so that ending it makes connections fail."""

import asyncio
import sys
from contextlib import suppress


async def pipe(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


async def forward(near_reader, near_writer):
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", sys.argv[2])
    await asyncio.gather(pipe(near_reader, far_writer), pipe(far_reader, near_writer))


async def main():
    await (await asyncio.start_server(forward, "127.0.0.1", sys.argv[1])).serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
