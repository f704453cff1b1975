"""Groups and channels: their pages, the bot's rights there, and their members."""
