"""Removing and keeping data: backups, the clean-up, erasure, and what is still in use."""
