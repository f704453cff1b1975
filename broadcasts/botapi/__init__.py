"""Telegram's Bot API, without Django: the client, its outcomes and limits, and a simulator."""
