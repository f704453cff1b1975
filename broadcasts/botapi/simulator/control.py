"""The simulator's own routes: its page, its record, and the ways to script it."""

from pathlib import Path

from aiohttp import web

from broadcasts.botapi.simulator import inbound
from broadcasts.botapi.simulator.world import SimulatedBot, World

WORLD = web.AppKey("world", World)
routes = web.RouteTableDef()

_PAGE = Path(__file__).with_name("page")
_BOT = r"/_sim/bots/{bot:\d+}"
_SETTINGS = {
    "latency",
    "limit",
    "paid_limit",
    "paid_eligible",
    "open_limit",
    "retry_after",
    "revoked_tokens",
    "webhook",
    "allowed_updates",
    "faults",
    "files",
    "received",
}
_CHAT_FIELDS = {"type", "state", "name", "username", "language", "is_forum", "migrated_to"}
_CHAT_FIELDS |= {"members", "rights"}

routes.static("/page", _PAGE)


def _bot(request: web.Request) -> SimulatedBot:
    return request.app[WORLD].bot(int(request.match_info["bot"]))


@routes.get("/")
async def page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_PAGE / "index.html")


@routes.get("/_sim/bots")
async def bots(request: web.Request) -> web.Response:
    return web.json_response([bot.user for bot in request.app[WORLD].bots.values()])


@routes.post(_BOT)
async def configure(request: web.Request) -> web.Response:
    bot, changes = _bot(request), await request.json()
    chats = changes.pop("chats", {})
    named = {name for fields in chats.values() for name in fields}
    if unknown := (set(changes) - _SETTINGS) | (named - _CHAT_FIELDS):
        raise web.HTTPBadRequest(text=f"Unknown: {', '.join(sorted(unknown))}")
    for name, value in changes.items():
        setattr(bot, name, value)
    for chat_id, fields in chats.items():
        for name, value in fields.items():
            setattr(bot.chat(chat_id), name, value)
    return web.json_response({})


@routes.get(_BOT)
async def summary(request: web.Request) -> web.Response:
    bot = _bot(request)
    setup = {
        "webhook": bot.webhook,
        "allowed_updates": bot.allowed_updates,
        "commands": bot.commands,
    }
    return web.json_response({"received": len(bot.received), **setup, **bot.counts})


@routes.get(f"{_BOT}/received")
async def received(request: web.Request) -> web.Response:
    return web.json_response(_bot(request).received)


@routes.get(f"{_BOT}/taps")
async def taps(request: web.Request) -> web.Response:
    return web.json_response(list(_bot(request).taps.values()))


@routes.get(f"{_BOT}/chats")
async def chats(request: web.Request) -> web.Response:
    wanted = request.query.get("q", "").lower()
    found = [c for c in _bot(request).chats.values() if wanted in f"{c.name} {c.id}".lower()]
    listed = [
        {
            "id": chat.id,
            "name": chat.name or str(chat.id),
            "state": chat.state,
            "received": sum(not m.get("incoming") and not m.get("deleted") for m in chat.messages),
        }
        for chat in found[:500]
    ]
    return web.json_response(listed)


@routes.get(_BOT + r"/chats/{chat:-?\d+}")
async def one_chat(request: web.Request) -> web.Response:
    chat = _bot(request).chat(request.match_info["chat"])
    shown = {"state": chat.state, "messages": chat.messages, "keyboard": chat.keyboard}
    return web.json_response({"id": chat.id, **shown})


@routes.post(_BOT + r"/chats/{chat:-?\d+}")
async def act(request: web.Request) -> web.Response:
    bot = _bot(request)
    chat = bot.chat(request.match_info["chat"])
    return web.json_response(inbound.act(bot, chat, await request.json()))


@routes.post(f"{_BOT}/updates")
async def raw_update(request: web.Request) -> web.Response:
    return web.json_response(inbound.push(_bot(request), await request.json()))


@routes.get(_BOT + "/files/{file_id}")
async def file(request: web.Request) -> web.Response:
    if not (stored := _bot(request).files.get(request.match_info["file_id"])):
        raise web.HTTPNotFound
    return web.Response(body=stored[2], content_type="application/octet-stream")
