"""Glewlwyd, a real OpenID provider, on loopback and with a database of its own."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from tests.harness.logins import PASSWORD
from tests.harness.processes import Process, free_port, is_listening, program, wait_for

_SHARE, _MODULES = Path("/usr/share"), "/usr/lib/glewlwyd"
_CONFIGURATION = """
port={port}
bind_address="127.0.0.1"
external_url="{url}"
login_url="login.html"
api_prefix="api"
static_files_path="{folder}/pages/"
static_files_mime_types=({{extension=".html" mime_type="text/html"}},
  {{extension=".json" mime_type="application/json"}},
  {{extension=".css" mime_type="text/css"}}, {{extension=".js" mime_type="text/javascript"}})
log_mode="file"
log_file="{folder}/log"
cookie_secure=0
cookie_same_site="lax"
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="{modules}/user"
client_module_path="{modules}/client"
user_auth_scheme_module_path="{modules}/scheme"
plugin_module_path="{modules}/plugin"
hash_algorithm="SHA512"
database={{type="sqlite3" path="{folder}/database"}}
"""
_PUBLIC = PublicFormat.SubjectPublicKeyInfo
_SECRET = "a sample secret"


class Provider:
    def __init__(self, api, url):
        self._api, self.issuer = api, f"{url}/api/oidc"
        self.settings = {
            "TELECAST_OIDC_ISSUER": self.issuer,
            "TELECAST_OIDC_CLIENT_ID": "telecast",
            "TELECAST_OIDC_CLIENT_SECRET": _SECRET,
            "TELECAST_OIDC_NAME": "Sample ID",
        }

    def add(self, name, groups):
        self._call("POST", "user/", self._person(name, groups))

    def set_groups(self, name, groups):
        self._call("PUT", f"user/{name}", self._person(name, groups))

    def _person(self, name, groups):
        details = {"username": name, "email": f"{name}@example.org", "groups": groups}
        return details | {"password": PASSWORD, "scope": ["openid"], "enabled": True}

    def _call(self, method, path, body=None):
        return self._api.request(method, path, json=body).raise_for_status()

    def set_up(self, callback):
        self._call("POST", "auth/", {"username": "admin", "password": "password"})  # as it ships
        people = self._call("GET", "mod/user/database").json()
        people["parameters"]["data-format"]["groups"] = {
            "multiple": True,
            "read": True,
            "write": True,
        }
        people["parameters"]["pbkdf2-iterations"] = 1
        self._call("PUT", "mod/user/database", people)
        self._call("PUT", "mod/user/database/reset")
        claims = [("groups", "groups"), ("preferred_username", "username")]
        key = rsa.generate_private_key(65537, 2048)
        options = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
            "cert": key.public_key().public_bytes(Encoding.PEM, _PUBLIC).decode(),
            "access-token-duration": 3600,
            "auth-type-code-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "email-claim": "mandatory",
            "claims": [
                {"name": name, "user-property": source, "type": "string", "mandatory": True}
                for name, source in claims
            ],
        }
        self._call("POST", "mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": options})
        client = {
            "client_id": "telecast",
            "name": "Telecast",
            "confidential": True,
            "client_secret": _SECRET,
            "redirect_uri": [callback],
            "authorization_type": ["code"],
            "token_endpoint_auth_method": ["client_secret_post", "client_secret_basic"],
            "scope": [],
            "enabled": True,
        }
        self._call("POST", "client/", client)


@contextmanager
def running_provider(folder, callback):
    command, port = program("glewlwyd", "glewlwyd"), free_port()
    url = f"http://localhost:{port}"  # another site than Telecast's, as a real one is
    with closing(sqlite3.connect(folder / "database")) as database:
        schema = _SHARE / "dbconfig-common/data/glewlwyd/install/sqlite3"
        database.executescript(schema.read_text())
    not_these = shutil.ignore_patterns("config.json", "*.map")
    shutil.copytree(_SHARE / "glewlwyd/webapp", folder / "pages", ignore=not_these)
    shutil.copy(_SHARE / "glewlwyd/templates/config.json", folder / "pages")
    text = _CONFIGURATION.format(port=port, url=url, folder=folder, modules=_MODULES)
    (folder / "configuration").write_text(text)
    process = Process([command, "--config-file", folder / "configuration"], folder / "log")
    try:
        wait_for(lambda: is_listening(port))
        with httpx.Client(base_url=f"{url}/api/", trust_env=False, timeout=60) as api:
            provider = Provider(api, url)
            provider.set_up(callback)
            yield provider
    finally:
        process.kill()
