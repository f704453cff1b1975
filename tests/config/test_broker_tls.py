import socket
import ssl
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.harness import certificates
from tests.harness.servers import Redis

pytestmark = [pytest.mark.any_database, pytest.mark.slow]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return certificates.issue(tmp_path_factory.mktemp("tls") / "own")


@contextmanager
def redis(own):
    server = Redis(tls=own)
    server.start()
    try:
        yield server.tls_port
    finally:
        server.remove()


@contextmanager
def greeter(own):
    """It stands in for RabbitMQ as far as the client's first words."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own / "server.pem", own / "server.key")
    heard = []

    def serve():
        with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as link:
            heard.append(link.recv(4))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], heard


CASES = pytest.mark.parametrize(
    ("host", "query", "is_trusted", "connects"),
    [
        ("localhost", "", True, True),
        ("localhost", "", False, False),
        ("127.0.0.1", "", True, False),
        ("localhost", "?ssl_ca_certs={own}/authority.pem", False, True),
        ("127.0.0.1", "?ssl_cert_reqs=requierd&ssl_ca_certs={own}/authority.pem", False, False),
        ("127.0.0.1", "?ssl_cert_reqs=none", False, True),
    ],
)


def doctor(install, address, own, is_trusted):
    settings = {"SSL_CERT_FILE": str(own / "authority.pem")} if is_trusted else {}
    settings["CELERY_BROKER_URL"] = address.format(own=own)
    return install.command("doctor", "--only", "broker", **settings).stdout


@CASES
def test_redis_must_prove_its_name(db, install, own, host, query, is_trusted, connects):
    with redis(own) as port:
        said = doctor(install, f"rediss://{host}:{port}/0{query}", own, is_trusted)

    assert said.startswith("ok") if connects else "certificate verify failed" in said


@CASES
def test_rabbitmq_must_prove_its_name(db, install, own, host, query, is_trusted, connects):
    with greeter(own) as (port, heard):
        said = doctor(install, f"amqps://guest:guest@{host}:{port}//{query}", own, is_trusted)

    assert heard == [b"AMQP"] if connects else "certificate verify failed" in said
