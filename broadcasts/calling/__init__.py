"""Calls webhooks with what `webhooks` has noted, and lets staff manage them."""
