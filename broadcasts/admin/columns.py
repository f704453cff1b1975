"""Cells that several lists share."""

from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString


def badge(value: str, label: Any) -> SafeString:
    return format_html('<span class="tc-badge is-{}">{}</span>', value, label)


def link(address: str, label: Any) -> SafeString:
    return format_html('<a class="tc-link" href="{}">{}</a>', address, label)
