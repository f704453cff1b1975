"""Two senders that record nothing: the usual loop, and this machine's ceiling."""

import asyncio

import aiohttp
import telegram
from django.conf import settings


def _text(chat_id):
    return f"Hello <b>Name {chat_id}</b>, this is the news of the week."


async def plain_loop(token, people):
    async with telegram.Bot(token, base_url=f"{settings.TELEGRAM_API_URL}/bot") as bot:
        for chat_id in range(1, people + 1):
            await bot.send_message(chat_id, _text(chat_id), parse_mode="HTML")


async def bare_sender(token, people):
    address = f"{settings.TELEGRAM_API_URL}/bot{token}/sendMessage"
    chat_ids = iter(range(1, people + 1))

    async def lane():
        for chat_id in chat_ids:
            form = {"chat_id": chat_id, "text": _text(chat_id), "parse_mode": "HTML"}
            async with session.post(address, json=form) as response:
                await response.json()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(lane() for _ in range(900)))
