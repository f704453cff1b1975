"""Telecast over HTTPS on loopback: behind the Caddy that `setup` configures, and behind nginx."""

import io
import json
import ssl
from contextlib import suppress

import httpx
import pytest
from django.core.management import call_command

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.models import Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers.models import Import
from tests.harness import certificates
from tests.harness.data import make_campaign
from tests.harness.hooks import hooked
from tests.harness.logins import PASSWORD, with_password
from tests.harness.processes import ROOT, Process, free_port, is_listening, program, wait_for

pytestmark = [pytest.mark.any_database, pytest.mark.slow]
HOST, LOGIN = "telecast.example.org", "/admin/login/"
# Debian's Caddyfile has such a site for every other name.
CADDYFILE = """{{
    admin off
    local_certs
    skip_install_trust
    default_bind 127.0.0.1
    http_port {plain}
    https_port {secure}
    servers {{
        protocols h1 h2  # free_port holds the UDP port that h3 would take
    }}
}}
:{plain} {{
    respond "Welcome"
}}
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  include site.conf;
}
"""


def caddy(folder, plain, secure, upstream):
    """Returns its command, its authority, and the name in its certificate."""
    (file := folder / "etc/caddy/Caddyfile").parent.mkdir(parents=True)
    file.write_text(CADDYFILE.format(plain=plain, secure=secure))
    options = {"root": folder, "host": HOST, "port": upstream, "yes": True}
    call_command("setup", **options, stdout=io.StringIO())
    authority = folder / ".local/share/caddy/pki/authorities/local/root.crt"
    return [program("caddy", "caddy"), "run", "--config", file], authority, HOST


def nginx(folder, plain, secure, upstream):
    tls, site = certificates.issue(folder / "tls"), (ROOT / "deploy/nginx.conf").read_text()
    for written, real in {
        "listen [::]": "# ",
        "listen 80": f"listen 127.0.0.1:{plain}",
        "listen 443": f"listen 127.0.0.1:{secure}",
        ":8000": f":{upstream}",
        f"/etc/letsencrypt/live/{HOST}/fullchain.pem": f"{tls}/server.pem",
        f"/etc/letsencrypt/live/{HOST}/privkey.pem": f"{tls}/server.key",
    }.items():
        site = site.replace(written, real)
    (folder / "site.conf").write_text(site)
    (folder / "nginx.conf").write_text(NGINX)
    command = [program("nginx", "nginx-light", ["/usr/sbin"]), "-p", folder, "-c", "nginx.conf"]
    return [*command, "-e", "stderr"], tls / "authority.pem", "localhost"


class ToLoopback(httpx.HTTPTransport):
    def __init__(self, ports, name, **options):
        super().__init__(**options)
        self.ports, self.name = ports, name

    def handle_request(self, request):
        url = request.url.copy_with(host="127.0.0.1", port=self.ports[request.url.scheme])
        extensions = request.extensions | {"sni_hostname": self.name}
        parts = {"headers": request.headers, "stream": request.stream, "extensions": extensions}
        return super().handle_request(httpx.Request(request.method, url, **parts))


@pytest.fixture(params=[caddy, nginx])
def visitor(request, db, install, tmp_path):
    """Makes a client that comes from the given address."""
    ports, upstream = {"http": free_port(), "https": free_port()}, free_port()
    command, authority, name = request.param(tmp_path, *ports.values(), upstream)
    install.web(upstream, PUBLIC_URL=f"https://{HOST}")

    def client(source="127.0.0.1"):
        trust = ssl.create_default_context(cafile=authority)
        transport = ToLoopback(ports, name, verify=trust, local_address=source)
        origin = f"https://{HOST}"
        return httpx.Client(
            base_url=origin, headers={"Origin": origin}, transport=transport, timeout=60
        )

    def has_certificate():
        with suppress(httpx.ConnectError, OSError):
            return client().get("/healthz").is_success

    proxy = Process(command, tmp_path / "log", env={"HOME": str(tmp_path)})
    try:
        wait_for(lambda: is_listening(ports["http"]) and has_certificate())
        yield client
    finally:
        proxy.kill()


def submit(client, path, fields, **options):
    client.get(path)
    form = {"csrfmiddlewaretoken": client.cookies["csrftoken"], **fields}
    return client.post(path, data=form, **options)


def test_staff_and_programs_work_through_it(visitor, bot):
    browser, ann = visitor(), {"username": with_password().username, "password": PASSWORD}
    assert browser.get(f"http://{HOST}/a?b").headers["Location"] == f"https://{HOST}/a?b"
    elsewhere = {"Origin": "https://other.example.org"}
    assert submit(browser, LOGIN, ann, headers=elsewhere).status_code == 403

    login = submit(browser, LOGIN, ann)

    assert login.status_code == 302 and "max-age" in login.headers["Strict-Transport-Security"]
    cookies = {cookie.name: cookie.secure for cookie in browser.cookies.jar}
    assert cookies["sessionid"] and cookies["csrftoken"]
    assert browser.get("/static/telecast/admin.js").is_success

    rows = b"chat_id,note\n" + (b"5," + b"a" * 997 + b"\n") * 30_000
    submit(browser, address(Import, "add"), {}, files={"file": ("large.csv", rows)})
    assert Import.objects.get().file.size == len(rows)

    # Many programs send a body in chunks, without its length.
    campaigns.publish(versions.draft(campaign := make_campaign(bot, "{{ data.a }}")), OPERATOR)
    assert visitor().post(hooked(campaign), content=iter([b'{"a":', b" 1}"])).status_code == 201
    assert Run.objects.get().data == {"a": 1}
    key = api_keys.create("Shop", [bot], ["audience"], OPERATOR)[1]
    stored = visitor().put(
        f"/api/v1/bots/{bot.username}/subscribers/77",
        content=iter([json.dumps({"first_name": "Sample"}).encode()]),
        headers={"Authorization": f"Bearer {key}"},
    )
    assert stored.json()["first_name"] == "Sample"

    def status(source, password, claimed):
        fields, headers = ann | {"password": password}, {"X-Forwarded-For": claimed}
        return submit(visitor(source), LOGIN, fields, headers=headers).status_code

    stranger, office = "127.0.0.2", "127.0.0.3"
    assert [status(stranger, "wrong", office) for _ in range(5)] == [200, 200, 200, 200, 429]
    assert status(stranger, PASSWORD, "127.0.0.4") == 429
    assert status(office, PASSWORD, stranger) == 302
