"""TLS to the broker. Its certificate and name are verified, unless the address says otherwise:

rediss://host:6379/0?ssl_ca_certs=/path/authority.pem
amqps://host:5671//?ssl_cert_reqs=none
"""

import ssl
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def _options(address: str) -> dict[str, str]:
    return {
        name: value for name, value in parse_qsl(urlsplit(address).query) if name.startswith("ssl_")
    }


def missing_files(address: str) -> list[str]:
    named = (path for name, path in _options(address).items() if name in _FILES)
    return [path for path in named if not Path(path).is_file()]


def celery_settings(address: str) -> dict[str, object]:
    """Left to itself, kombu takes any certificate from Redis, and any name from RabbitMQ."""
    parts, options = urlsplit(address), _options(address)
    verifies = options.get("ssl_cert_reqs") not in ("none", "CERT_NONE")
    demand = ssl.CERT_REQUIRED if verifies else ssl.CERT_NONE
    tls: dict[str, object]
    if parts.scheme == "rediss":
        tls = {**options, "ssl_cert_reqs": demand, "ssl_check_hostname": verifies}
    elif parts.scheme == "amqps":
        tls = {name.removeprefix("ssl_"): options[name] for name in _FILES if name in options}
        tls |= {"cert_reqs": demand, **({"server_hostname": parts.hostname} if verifies else {})}
    else:
        return {}
    others = [(name, value) for name, value in parse_qsl(parts.query) if name not in options]
    bare = parts._replace(query=urlencode(others)).geturl()
    # Celery prefers the variable CELERY_BROKER_URL to `broker_url`, but not to these two.
    return {"broker_use_ssl": tls, "broker_read_url": bare, "broker_write_url": bare}
