"""How a period went: the audience, its sources, and what came of the messages."""
