"""Recognises bot tokens, to check their shape and to keep them out of logs and errors."""

import logging
import re

_TOKEN_IN_TEXT = re.compile(r"(?<=/bot)\d+(?::|%3A)[\w-]+|\d{5,}(?::|%3A)[\w-]{20,}", re.ASCII)


def looks_like_token(text: str) -> bool:
    return re.fullmatch(r"\d{1,18}:[\w-]{1,100}", text, re.ASCII) is not None


def redact(text: str) -> str:
    return _TOKEN_IN_TEXT.sub("[token]", text)


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
