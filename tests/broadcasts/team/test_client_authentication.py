"""A provider takes the client's secret in one way, whatever its list of ways says."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlsplit

import jwt
import pytest

from tests.harness.logins import is_inside

pytestmark = pytest.mark.any_database
CLIENT, BASIC, POST = ("telecast", "a+b/c= %41密"), "client_secret_basic", "client_secret_post"


class StrictProvider(BaseHTTPRequestHandler):
    def do_GET(self):
        url, listed = self.server.url, self.server.listed
        found = {f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token")}
        found |= {"userinfo_endpoint": f"{url}/user", "issuer": url, "jwks_uri": f"{url}/keys"}
        found |= {"token_endpoint_auth_methods_supported": listed} if listed else {}
        self.answer(200, {"sub": "7", "groups": ["it"]} if self.path == "/user" else found)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        header = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        given = {
            BASIC: tuple(map(unquote_plus, header.decode().split(":"))),
            "unescaped": tuple(header.decode().split(":")),
            POST: (form.get("client_id"), form.get("client_secret")),
        }
        if given.get(self.server.insists_on) != CLIENT or "code_verifier" not in form:
            return self.answer(401, {"error": "invalid_client"})
        claims = {"iss": self.server.url, "aud": CLIENT[0], "sub": "7", "exp": time.time() + 60}
        token = jwt.encode(claims | {"nonce": form["code"]}, "k" * 32)
        return self.answer(200, {"access_token": "token", "id_token": token})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def sign_in(db, settings, client):
    server = HTTPServer(("127.0.0.1", 0), StrictProvider)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings.TELECAST_OIDC_ISSUER = server.url = f"http://127.0.0.1:{server.server_port}"
    settings.TELECAST_OIDC_CLIENT_ID, settings.TELECAST_OIDC_CLIENT_SECRET = CLIENT
    settings.TELECAST_OIDC_ROLES = {"it": "Viewer"}

    def there_and_back(insists_on, listed):
        server.insists_on, server.listed = insists_on, listed
        asked = dict(parse_qsl(urlsplit(client.post("/admin/login/sso/").url).query))
        client.get("/admin/login/sso/callback/", {"state": asked["state"], "code": asked["nonce"]})
        return is_inside(client)

    yield there_and_back
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("insists_on", [BASIC, "unescaped", POST])
@pytest.mark.parametrize("listed", [None, [BASIC, POST]])
def test_each_way_works(sign_in, insists_on, listed):
    assert sign_in(insists_on, listed)


def test_a_wrong_secret_is_logged_and_lets_nobody_in(sign_in, settings, caplog):
    settings.TELECAST_OIDC_CLIENT_SECRET = "mistyped"

    assert not sign_in(BASIC, [BASIC])
    assert "invalid_client" in caplog.text and "mistyped" not in caplog.text
