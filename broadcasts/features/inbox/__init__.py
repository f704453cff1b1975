"""The inbox: what people write to a bot, and what staff reply."""
