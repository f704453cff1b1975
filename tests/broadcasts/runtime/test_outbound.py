"""Only this file's own loopback servers are ever asked for. Other addresses are merely judged."""

import socket
import time
from contextlib import suppress
from ipaddress import ip_address, ip_network
from threading import Thread

import pytest

from broadcasts.runtime import outbound
from subscribers.errors import Refusal

pytestmark = pytest.mark.any_database

PRIVATE = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.0.8 192.168.1.1
    198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1
    2001::1 2002:a00:1:: fc00::1 fe80::1 fec0::1 ff0e::1"""
PUBLIC = "11.0.0.1 172.32.0.1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2a00::1"


def problem_of(address, **options):
    with pytest.raises(outbound.NoResponse) as failure:
        outbound.request("GET", address, {}, **options)
    return failure.value.problem


def allowed_among(addresses):
    return [text for text in addresses.split() if outbound.is_allowed(ip_address(text))]


def test_only_public_addresses_and_the_operators_networks_are_allowed(settings):
    assert allowed_among(f"{PRIVATE} {PUBLIC}") == PUBLIC.split()
    settings.TELECAST_ALLOWED_NETWORKS = [ip_network("127.0.0.0/8"), ip_network("fc00::/7")]
    assert allowed_among(PRIVATE) == ["127.0.0.1", "::ffff:127.0.0.1", "fc00::1"]


def test_a_private_server_is_not_reached_under_any_spelling(server, settings):
    settings.TELECAST_ALLOWED_NETWORKS = []
    for host in ("127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"):
        address = f"http://{host}:{server.server_port}/"
        assert problem_of(address) == "private"
        with pytest.raises(Refusal, match="TELECAST_ALLOWED_NETWORKS"):
            outbound.check(address)
    assert server.calls == []


def test_it_connects_to_what_it_checked_and_follows_no_redirect(server, settings, monkeypatch):
    looked_up, real = [], socket.getaddrinfo

    def look_up(host, *args, **kwargs):
        looked_up.append(host)
        return real("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setenv("HTTP_PROXY", server.url)  # through a proxy, the path would be a whole URL
    server.status, host = 307, f"shop.invalid:{server.server_port}"

    assert outbound.request("POST", f"http://{host}/é?a=1", {}, b"{}").status == 307
    assert [(c.path, c.headers["Host"], c.body) for c in server.calls] == [
        ("/%C3%A9?a=1", host, b"{}")
    ]
    assert looked_up == ["shop.invalid", "127.0.0.1"]
    assert problem_of(f"https://{host}/", seconds=1) in ("certificate", "timeout")
    settings.TELECAST_ALLOWED_NETWORKS = []
    assert problem_of(f"http://{host}/") == "private"


def test_an_endless_answer_is_cut_off_by_size_or_time(server):
    def trickle():
        for _ in range(2):
            with listener.accept()[0] as client, suppress(OSError):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                while True:
                    client.sendall(b"xxx")
                    time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=trickle, daemon=True).start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert outbound.request("GET", address, {}, seconds=30, most_bytes=4).body == b"xxxx"
        assert problem_of(address, seconds=0.3, most_bytes=10**9) == "timeout"


def test_what_is_no_web_address_is_refused():
    faulty = "shop.invalid ftp://a.invalid http:// http://a..invalid http://a.invalid:0 http://[x"
    for address in [
        *faulty.split(),
        "http://a.invalid:99999",
        "http://a.invalid/a b",
    ]:
        with pytest.raises(Refusal, match="whole address"):
            outbound.check(address)
    with pytest.raises(Refusal, match="password"):
        outbound.check("https://me:secret@a.invalid/")
    outbound.check("https://bücher.invalid/news?key=1")
