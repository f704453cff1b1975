"""Whether, and how, the broker's certificate is checked. One form of address serves both brokers:

rediss://host:6379/0?ssl_cert_reqs=required&ssl_ca_certs=/path/authority.pem
amqps://host:5671//?ssl_cert_reqs=required&ssl_ca_certs=/path/authority.pem
"""

import ssl
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_REQUIRED = ("required", "CERT_REQUIRED")  # kombu takes a word that it does not know for "none"


def _options(address: str) -> dict[str, str]:
    return {
        name: value for name, value in parse_qsl(urlsplit(address).query) if name.startswith("ssl_")
    }


def missing_files(address: str) -> list[str]:
    named = (path for name, path in _options(address).items() if name in _FILES)
    return [path for path in named if not Path(path).is_file()]


def is_unverified(address: str) -> bool:
    """Whether it asks for TLS, but would talk to a server that is not the one named."""
    if urlsplit(address).scheme not in ("rediss", "amqps"):
        return False
    options = _options(address)
    # With any option, both libraries require a certificate unless they are told otherwise.
    is_required = bool(options) and options.get("ssl_cert_reqs", "required") in _REQUIRED
    return not is_required or options.get("ssl_check_hostname", "").lower() == "false"


def amqp_settings(address: str) -> dict[str, object]:
    """kombu hands an address's options on under Redis's names, which py-amqp does not take."""
    parts, options = urlsplit(address), _options(address)
    if parts.scheme != "amqps" or not options:
        return {}
    tls: dict[str, object] = {
        name.removeprefix("ssl_"): options[name] for name in _FILES if name in options
    }
    is_required = options.get("ssl_cert_reqs", "required") in _REQUIRED
    tls["cert_reqs"] = ssl.CERT_REQUIRED if is_required else ssl.CERT_NONE
    if not is_unverified(address):
        tls["server_hostname"] = parts.hostname
    others = [(name, value) for name, value in parse_qsl(parts.query) if name not in options]
    bare = parts._replace(query=urlencode(others)).geturl()
    # Celery prefers the variable CELERY_BROKER_URL to `broker_url`, but not to these two.
    return {"broker_use_ssl": tls, "broker_read_url": bare, "broker_write_url": bare}
