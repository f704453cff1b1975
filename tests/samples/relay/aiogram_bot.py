"""Somebody's own bot. Its argument is the manual's lines."""

import asyncio
import os
import sys

from aiogram import Bot, Dispatcher
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.filters import CommandStart

session = AiohttpSession(api=TelegramAPIServer.from_base(os.environ["TELEGRAM_API_URL"]))
dp = Dispatcher()


@dp.message(CommandStart())
async def start(message):
    await message.answer("Welcome to the shop")


@dp.callback_query()
async def tapped(query):
    await query.answer()
    await query.bot.send_message(query.from_user.id, f"The shop saw {query.data}")


exec(sys.argv[1])
asyncio.run(dp.start_polling(Bot(os.environ["TOKEN"], session)))
