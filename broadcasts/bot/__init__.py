"""The bot as people meet it: its token and updates, its commands, and its replies."""
