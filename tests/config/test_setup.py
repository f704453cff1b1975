import io
import socket
import subprocess
import sys

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection

from config import installation
from config.server import activation, host_names
from config.server.files import Server
from subscribers import keys
from subscribers.errors import Refusal
from tests.harness.processes import program

pytestmark = pytest.mark.any_database
UNIT, SETTINGS = "etc/systemd/system/telecast.service", "var/lib/telecast/.env"
CADDYFILE, SITE = "etc/caddy/Caddyfile", "etc/caddy/telecast.caddy"


@pytest.fixture
def setup(tmp_path, monkeypatch):
    def run(*options, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        call_command("setup", f"--root={tmp_path}", *options, stdout=(said := io.StringIO()))
        return said.getvalue()

    return run


def contents(root):
    return {str(f.relative_to(root)): f.read_text() for f in root.rglob("*") if f.is_file()}


def test_it_asks_shows_and_only_then_writes(setup, tmp_path):
    shown = setup("--host=news.example.org", "--dry-run")
    for typed, words in {"news.example.org\nn\n": "Nothing was", "": "--host and --yes"}.items():
        with pytest.raises(CommandError, match=words):
            setup(typed=typed)
    assert not list(tmp_path.iterdir())

    setup(typed="News.Example.org\ny\n")

    written = contents(tmp_path)
    assert set(written) == {UNIT, SETTINGS, CADDYFILE, SITE, "usr/local/bin/telecast"}
    assert all(f"+ {line}\n" in shown for text in written.values() for line in text.splitlines())
    assert "\nPUBLIC_URL=https://news.example.org\n" in written[SETTINGS]
    modes = [path.stat().st_mode & 0o777 for path in (tmp_path / SETTINGS, tmp_path / UNIT)]
    assert modes == [0o600, 0o644] and (tmp_path / SETTINGS).parent.stat().st_mode & 0o77 == 0
    verify = [program("systemd-analyze", "systemd"), "verify", tmp_path / UNIT]
    verified = subprocess.run(verify, capture_output=True, text=True)
    assert verified.returncode == 0 and "telecast.service" not in verified.stderr


def test_run_again_it_keeps_edits_and_keys(setup, tmp_path):
    (tmp_path / CADDYFILE).parent.mkdir(parents=True)
    (tmp_path / CADDYFILE).write_text("shop.example.org {\n\tfile_server\n}")
    setup("--host=old.example.org", "--yes")
    for name, (old, new) in {
        UNIT: ("Restart=always", "Restart=always\nNice=5"),
        SETTINGS: ("# TIME", "DATABASE_URL=postgres://a:hidden@db/t\nTIME"),
        SITE: ("\treverse_proxy", "\theader X-Owner ops@old.example.org\n\treverse_proxy"),
    }.items():
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    (tmp_path / "var/lib/telecast/secret.key").write_text("a key")
    edited = contents(tmp_path)

    assert "will" not in setup(typed="\ny\n") and contents(tmp_path) == edited
    assert edited[CADDYFILE] == "shop.example.org {\n\tfile_server\n}\nimport telecast.caddy\n"

    assert "hidden" not in setup("--host=new.example.org", "--port=8100", "--yes")
    assert contents(tmp_path) == edited | {
        UNIT: edited[UNIT].replace(" up\n", " up --port 8100\n"),
        SETTINGS: edited[SETTINGS].replace("//old.", "//new."),
        SITE: edited[SITE].replace("\nold.", "\nnew.").replace(":8000", ":8100"),
    }
    assert "will" not in setup("--yes")


def test_it_leaves_a_caddy_that_serves_the_name_already_as_it_was(setup, tmp_path):
    program("caddy", "caddy")
    (tmp_path / CADDYFILE).parent.mkdir(parents=True)
    (tmp_path / CADDYFILE).write_text("news.example.org {\n\tfile_server\n}\n")
    before = contents(tmp_path)

    with pytest.raises(CommandError, match="Caddy refuses.*ambiguous"):
        setup("--host=news.example.org", "--yes")

    assert contents(tmp_path) == before
    setup("--host=news.example.org", "--yes", "--no-caddy")
    assert contents(tmp_path)[CADDYFILE] == before[CADDYFILE] and SITE not in contents(tmp_path)


def test_the_service_may_write_to_the_folder_for_backups(setup, tmp_path):
    for _again in range(2):
        setup("--host=news.example.org", "--yes", "--backups=/mnt/disk/telecast")

    written = contents(tmp_path)
    assert written[f"{UNIT}.d/backups.conf"] == "[Service]\nReadWritePaths=-/mnt/disk/telecast\n"
    assert written[SETTINGS].count("\nTELECAST_BACKUP_DIR=/mnt/disk/telecast\n") == 1
    for folder, words in {"/etc": "holds other files", "disk": "whole path", "/": "whole"}.items():
        with pytest.raises(CommandError, match=words):
            setup("--yes", f"--backups={folder}")


def test_a_machine_that_could_not_run_the_service_is_refused(tmp_path, monkeypatch):
    def refusal(command="/bin/sh", python="/bin/sh"):
        monkeypatch.setattr(installation, "program", lambda: [command])
        monkeypatch.setattr(sys, "executable", python)
        with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Refusal) as refused:
            port = taken.getsockname()[1]
            activation.require_possible(
                Server(tmp_path, tmp_path, "telecast", "a.org", port, False)
            )
        return str(refused.value)

    (private := tmp_path / "private").mkdir(0o700)
    assert f"could not enter {private}" in refusal(command=f"{private}/telecast")
    assert f"could not reach Python in {private}" in refusal(python=f"{private}/python")
    assert "no systemd" in refusal()
    (tmp_path / "run/systemd/system").mkdir(parents=True)
    assert "is taken" in refusal()


def test_only_a_host_name_is_taken():
    assert host_names.read(" Школа.РФ. ") == "xn--80atdl2c.xn--p1ai"
    for text in [
        *("", "server", "https://a.org", "a.org/x", "a.org:443", "203.0.113.7", "::1", "*.a.org"),
        *("a b.org", "a..org", "-a.org", "a_b.org", "a.org {\n}", "me@a.org", "a" * 64 + ".org"),
    ]:
        with pytest.raises(Refusal, match="is not a host name"):
            host_names.read(text)


@pytest.mark.slow
def test_starting_makes_the_user_and_one_invitation(setup, tmp_path, monkeypatch, db, install):
    """The search path holds only stand-ins, which note how they were called."""
    setup("--host=news.example.org", "--yes")
    home, tools = tmp_path / "var/lib/telecast", tmp_path / "tools"
    with (home / ".env").open("a") as file:
        file.write(f"TELEGRAM_API_URL={install.settings['TELEGRAM_API_URL']}\n")
        file.write(f"DATABASE_URL=sqlite:///{connection.settings_dict['NAME']}\n")
        file.write(f"TELECAST_SIGNING_KEY={keys.signing_key()}\n")
    tools.mkdir()
    for name in ("useradd", "chown", "apt-get", "systemctl"):
        (tools / name).write_text(f'#!/bin/sh\necho {name} "$1" >>{tmp_path}/calls\n')
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.setenv("TELECAST_ROOT", str(tmp_path))
    server = Server(tmp_path, home, "telecast-sample", "news.example.org", 8000, True)

    assert activation.activate(server).startswith("https://news.example.org/admin/")

    assert (tmp_path / "calls").read_text().split()[::2] == [
        *("useradd", "chown", "apt-get", "apt-get"),
        *["systemctl"] * 4,
    ]
    assert User.objects.get(username="admin").is_superuser
    assert activation.activate(server) == ""
