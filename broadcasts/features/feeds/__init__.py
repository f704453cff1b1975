"""Feeds: fetching and reading them, telling which items are new, and choosing what to send."""
