"""Somebody's own bot. Its argument is the manual's lines."""

import os
import sys

from telegram.ext import Application, CallbackQueryHandler, CommandHandler

api = f"{os.environ['TELEGRAM_API_URL']}/bot"
application = Application.builder().token(os.environ["TOKEN"]).base_url(api).build()


async def start(update, context):
    await update.message.reply_text("Welcome to the shop")


async def tapped(update, context):
    query = update.callback_query
    await query.answer()
    await context.bot.send_message(query.from_user.id, f"The shop saw {query.data}")


application.add_handlers([CommandHandler("start", start), CallbackQueryHandler(tapped)])
exec(sys.argv[1])
application.run_polling()
