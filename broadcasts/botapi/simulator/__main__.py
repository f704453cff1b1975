import argparse
import gc

from aiohttp import web

from broadcasts.botapi import loops
from broadcasts.botapi.simulator.server import create_app
from broadcasts.botapi.simulator.world import World

parser = argparse.ArgumentParser(description="Answer as Telegram's Bot API does, on loopback.")
parser.add_argument("--port", type=int, default=8081)
parser.add_argument("--latency", type=float, default=0.05, help="seconds per request")
parser.add_argument("--limit", type=float, default=30, help="messages per second and bot")
parser.add_argument(
    "--dir", default="", help="save files here and serve none, as a self-hosted server"
)
parser.add_argument("--local", action="store_true", help="with --dir, give a file's whole path")
options = parser.parse_args()

# A collection over the growing record would stall the server, and bunch what it then counts.
gc.disable()
web.run_app(
    create_app(World(options.latency, options.limit, options.dir, options.local)),
    host="127.0.0.1",
    port=options.port,
    backlog=2048,
    access_log=None,
    shutdown_timeout=0.5,
    print=None,
    loop=loops.new_event_loop(),
)
