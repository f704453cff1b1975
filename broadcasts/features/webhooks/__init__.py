"""Webhooks: calls that tell other programs what has happened."""
