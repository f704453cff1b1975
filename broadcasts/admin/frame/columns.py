"""Cells that several lists share."""

from django.utils.html import format_html
from django.utils.safestring import SafeString

from subscribers.labels import Label


def badge(value: str, label: Label) -> SafeString:
    return format_html('<span class="tc-badge is-{}">{}</span>', value, label)


def link(address: str, label: Label) -> SafeString:
    return format_html('<a class="tc-link" href="{}">{}</a>', address, label)
