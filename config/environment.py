"""Reads settings from the environment and the home, and refuses bad ones in a sentence."""

import json
import os
import secrets
import socket
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from configparser import ConfigParser
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ

from config.installation import home

T = TypeVar("T")


def load_dotenv() -> None:
    if (home() / ".env").is_file():
        environ.Env.read_env(home() / ".env", encoding="utf-8-sig")


def read(name: str, parse: Callable[[str], T], expected: str, default: T) -> T:
    text = os.environ.get(name, "").strip()
    try:
        return parse(text) if text else default
    except (ValueError, LookupError, OSError):
        # The value stays out of the message: it may hold a password.
        sys.exit(f"The setting {name} must be {expected}.")


def flag(text: str) -> bool:
    return ConfigParser.BOOLEAN_STATES[text.lower()]


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError
    return int(text)


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def mail_addresses(text: str) -> list[str]:
    if not all("@" in word for word in words(text)):
        raise ValueError
    return words(text)


def chat_ids(text: str) -> list[int]:
    return [int(word) for word in words(text)]


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(word) for word in words(text)]


def time_zone(text: str) -> str:
    return ZoneInfo(text).key


def web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError
    return text


def base_address(text: str) -> str:
    return web_address(text).rstrip("/")


def issuer(text: str) -> str:
    """Only TLS vouches for what an OpenID provider returns, unless it is on this machine."""
    parts = urlsplit(base_address(text))
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError
    return text.removesuffix("/.well-known/openid-configuration").rstrip("/")


def text_by_name(text: str) -> dict[str, str]:
    given = json.loads(text)
    if not isinstance(given, dict) or not all(isinstance(each, str) for each in given.values()):
        raise ValueError
    return given


def database(text: str) -> dict[str, Any]:
    if urlsplit(text).scheme not in ("sqlite", "postgres", "postgresql"):
        raise ValueError
    return environ.Env.db_url_config(text)


def broker(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("redis", "rediss", "amqp", "amqps", "sqla+sqlite") or parts.port == 0:
        raise ValueError
    return text


def broker_file(address: str) -> str:
    return address.partition("sqlite:///")[2].partition("?")[0]


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < (3, 35):  # the first with RETURNING
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        sys.exit(
            f"Telecast needs SQLite 3.35 or later, and this Python has {found}. "
            "Use a Python with a newer one, or PostgreSQL with Redis."
        )


def proxy(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "socks5", "socks5h") or not (parts.hostname and parts.port):
        raise ValueError
    return text


def mail_server(text: str) -> dict[str, Any]:
    if urlsplit(text).scheme not in ("smtp", "smtp+tls", "smtp+ssl"):
        raise ValueError
    return environ.Env.email_url_config(text)


def storage(text: str) -> dict[str, Any]:
    given = json.loads(text)
    if not isinstance(given, dict) or not find_spec(str(given["BACKEND"]).partition(".")[0]):
        raise ValueError
    return given


def create_home() -> None:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"TELECAST_HOME ({home()}) cannot be used: {error.strerror}.")


def existing_key(name: str, file_name: str) -> str:
    return key(name, file_name) if os.environ.get(name) or (home() / file_name).exists() else ""


def key(name: str, file_name: str) -> str:
    """A key from the environment, or else one that is generated once and kept in the home."""
    if given := os.environ.get(name):
        return given
    path = home() / file_name
    if not path.exists():
        # Linking a finished file lets processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home()) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


def enter_demo(port: int | None = None) -> None:
    """Cut this process and its children off from the real data, broker and Telegram."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        simulator_port = probe.getsockname()[1]
    os.environ.update(
        TELECAST_HOME=str(home() / "demo"),
        TELEGRAM_API_URL=f"http://127.0.0.1:{simulator_port}",
        TELECAST_DEMO="true",
        DATABASE_URL="",
        CELERY_BROKER_URL="",
        PUBLIC_URL=f"http://127.0.0.1:{port}" if port else "",  # so that it can count clicks
        TELEGRAM_PROXY_URL="",
        TELECAST_STORAGE="",
        TELECAST_BACKUP_DIR="",
        TELECAST_WEBHOOK_URL="",
        TELECAST_ALERT_URL="",
        TELECAST_ALERT_EMAILS="",
        TELECAST_ALERT_CHATS="",
        TELECAST_HEARTBEAT_URL="",
        TELECAST_REQUIRE_SECOND_FACTOR="",
        TELECAST_OIDC_ISSUER="",
    )
