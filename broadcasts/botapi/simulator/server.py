"""The simulator's Bot API endpoint, with its latency and scripted faults."""

import asyncio
import re

from aiohttp import web

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator import control, inbound, methods
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.world import SimulatedBot, World

_TOO_MANY_OPEN = {"status": 429, "retry_after": 60, "delay": 3}


def create_app(world: World) -> web.Application:
    app = web.Application(client_max_size=600 * 1024 * 1024)
    app[control.WORLD] = world
    app.router.add_route("*", "/bot{token}/{method}", _handle)
    app.router.add_get("/file/bot{token}/{folder}/{file_id}", _download)
    app.add_routes(control.routes)
    return app


async def _handle(request: web.Request) -> web.Response:
    token, method = request.match_info["token"], request.match_info["method"].lower()
    if not re.fullmatch(r"\d{1,18}:[\w-]+", token):
        return _refuse(ApiError(404, "Not Found"))
    bot = request.app[control.WORLD].bot(int(token.partition(":")[0]))
    params = await _parameters(request)
    bot.counts[method] += 1
    is_crowded = bot.open_requests >= bot.open_limit
    bot.open_requests += 1
    try:
        fault = _TOO_MANY_OPEN if is_crowded else _next_fault(bot, method, params)
        response = await _respond_in_time(bot, token, method, params, fault)
    finally:
        bot.open_requests -= 1
    if fault.get("reset") and request.transport:
        request.transport.abort()
    return response


async def _download(request: web.Request) -> web.Response:
    token = request.match_info["token"]
    if not re.fullmatch(r"\d{1,18}:[\w-]+", token):
        return _refuse(ApiError(404, "Not Found"))
    bot = request.app[control.WORLD].bot(int(token.partition(":")[0]))
    fault = _next_fault(bot, "download", {})
    await asyncio.sleep(fault.get("delay", bot.latency))
    if "status" in fault:
        return _faulty_response(fault)
    stored = bot.files.get(request.match_info["file_id"])
    if not stored or bot.directory or token in bot.revoked_tokens:
        return _refuse(ApiError(404, "Not Found"))
    return web.Response(body=stored[2], content_type="application/octet-stream")


async def _respond_in_time(
    bot: SimulatedBot, token: str, method: str, params: Json, fault: Json
) -> web.Response:

    if "status" not in fault or fault.get("deliver"):
        response = await _respond(bot, token, method, params)
    if "status" in fault:
        response = _faulty_response(fault)
    bot.counts[str(response.status)] += 1
    await asyncio.sleep(fault.get("delay", bot.latency))
    return response


async def _parameters(request: web.Request) -> Json:
    if request.content_type == "application/json":
        return {**request.query, **await request.json()}
    form = {
        name: (value.filename, value.file.read()) if isinstance(value, web.FileField) else value
        for name, value in (await request.post()).items()
    }
    return {**request.query, **form}


async def _respond(bot: SimulatedBot, token: str, method: str, params: Json) -> web.Response:
    try:
        if token in bot.revoked_tokens:
            raise ApiError(401, "Unauthorized")
        bot.use_token(token)
        if method in inbound.METHODS:
            result = await inbound.METHODS[method](bot, params)
        elif method in methods.METHODS:
            result = methods.METHODS[method](bot, params)
        else:
            raise ApiError(404, "Not Found: method not found")
    except ApiError as error:
        return _refuse(error)
    return web.json_response({"ok": True, "result": result})


def _refuse(error: ApiError) -> web.Response:
    wait = error.parameters.get("retry_after")
    headers = {"Retry-After": str(wait)} if wait else None
    return web.json_response(error.body, status=error.status, headers=headers)


def _next_fault(bot: SimulatedBot, method: str, params: Json) -> Json:
    for fault in bot.faults:
        chat_fits = "chat_id" not in fault or str(fault["chat_id"]) == str(params.get("chat_id"))
        if not (chat_fits and re.match(fault.get("method", "send"), method, re.IGNORECASE)):
            continue
        fault["seen"] = fault.get("seen", 0) + 1
        if 0 < fault["seen"] - fault.get("after", 0) <= fault.get("times", 1):
            return fault
    return {}


def _faulty_response(fault: Json) -> web.Response:
    if "retry_after" in fault:
        return _refuse(ApiError.throttled(fault["retry_after"]))
    if "description" in fault:
        return _refuse(ApiError(fault["status"], fault["description"]))
    return web.Response(status=fault["status"], text="<h1>Error</h1>", content_type="text/html")
