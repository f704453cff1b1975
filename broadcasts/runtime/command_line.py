"""Spells commands for pages and messages as the operator of this install types them."""

from django.conf import settings


def of(arguments: str) -> str:
    return f"{settings.TELECAST_COMMAND} {arguments}"


def start() -> str:
    return settings.TELECAST_START_COMMAND or of("up")
