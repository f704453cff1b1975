"""Lockouts behind a real reverse proxy, set up as docs/logging-in.md says."""

import httpx
import pytest

from tests.harness import manual
from tests.harness.logins import PASSWORD, with_password
from tests.harness.processes import Process, free_port, is_listening, program, wait_for

pytestmark = [pytest.mark.any_database, pytest.mark.slow]
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""


@pytest.fixture
def proxy(web, install, tmp_path):
    [location], port = manual.blocks("docs/logging-in.md", "nginx"), free_port()
    location = location.replace("http://127.0.0.1:8000", install.url)
    (tmp_path / "nginx.conf").write_text(CONFIGURATION.format(port=port, location=location))
    command = [program("nginx", "nginx-light", ["/usr/sbin"]), "-p", tmp_path, "-c", "nginx.conf"]
    nginx = Process([*command, "-e", "stderr"], tmp_path / "log")
    try:
        wait_for(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}/admin/login/"
    finally:
        nginx.kill()


def test_one_visitor_locks_out_only_themself(proxy):
    def status(source, name, password, **headers):
        with httpx.Client(
            transport=httpx.HTTPTransport(local_address=source), timeout=60
        ) as client:
            token = client.get(proxy).cookies["csrftoken"]
            form = {"csrfmiddlewaretoken": token, "username": name, "password": password}
            return client.post(proxy, data=form, headers=headers).status_code

    with_password(name="ann")
    stranger, office = "127.0.0.2", "127.0.0.3"
    claiming_the_office = {"X-Forwarded-For": office}

    tries = [status(stranger, "ann", "wrong", **claiming_the_office) for _ in range(5)]

    assert tries == [200, 200, 200, 200, 429]
    assert status(stranger, "ann", PASSWORD, **{"X-Forwarded-For": "127.0.0.4"}) == 429
    assert status(office, "ann", PASSWORD) == 302
    assert status(stranger, with_password(name="bo").username, PASSWORD) == 302
