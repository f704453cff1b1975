"""Automations: what starts them, how people go through their steps, and how staff edit them."""
