"""How the command finds its home, what its help lists, and how pages spell it."""

import re
import sys

import pytest
from django.core.management import call_command, get_commands
from django.test import Client

from config import cli, command_list, installation
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database
PROGRAM = "/opt/telecast/bin/telecast"


@pytest.fixture
def bare(monkeypatch, tmp_path):
    """Telecast is installed by pip on a server whose root is `tmp_path`."""
    monkeypatch.setenv("TELECAST_ROOT", str(tmp_path))
    monkeypatch.delenv("TELECAST_HOME")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(installation, "is_checkout", lambda: False)
    monkeypatch.setattr(installation, "program", lambda: [PROGRAM])
    return tmp_path


def test_the_help_lists_every_command_of_ours_and_no_harmful_one(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["telecast", "--help"])
    cli.main()

    listed = set(re.findall(r"(?m)^  (\w+)  +\w", capsys.readouterr().out))
    ours = {name for name, app in get_commands().items() if app in ("broadcasts", "config")}
    assert listed == ours | {"createsuperuser", "changepassword"}
    assert max(map(len, command_list.text().splitlines())) <= 100


def test_with_no_home_a_command_makes_none(bare, monkeypatch):
    (bare / "data").mkdir()  # of another program
    monkeypatch.setattr(sys, "argv", ["telecast", "doctor"])

    with pytest.raises(SystemExit, match="There is no Telecast in"):
        cli.main()

    assert not list((bare / "data").iterdir())
    (bare / "data/secret.key").touch()
    cli._find_home("doctor")
    assert installation.command() == f"TELECAST_HOME={bare}/data {PROGRAM}"


@pytest.mark.parametrize("written", ["secret.key", "telecast.sqlite3"])
def test_a_refused_command_leaves_no_home_but_one_with_data(bare, monkeypatch, written):
    def refuse(utility):
        (bare / "data").mkdir()
        (bare / "data" / written).write_text("content")
        sys.exit(1)

    monkeypatch.setattr(sys, "argv", ["telecast", "restore", "missing"])
    monkeypatch.setattr(cli._Utility, "execute", refuse)
    with pytest.raises(SystemExit):
        cli.main()

    assert (bare / "data").exists() == (written != "secret.key")


def test_the_home_is_that_of_the_unit_which_runs_this_copy(bare, monkeypatch):
    unit = installation.under(bare, installation.UNIT)
    unit.parent.mkdir(parents=True)
    unit.write_text((ROOT / "deploy/telecast.service").read_text())  # as copied by hand
    (bare / "data").mkdir()
    (bare / "data/secret.key").touch()

    assert installation.home() == bare / "var/lib/telecast"
    assert installation.command() == f"sudo {PROGRAM}"
    call_command("setup", "--host=news.example.org", "--yes", "--no-caddy", f"--root={bare}")
    assert installation.command() == "sudo telecast"
    assert installation.start_command() == "sudo systemctl restart telecast"

    (overrides := unit.with_suffix(".service.d")).mkdir()
    (overrides / "override.conf").write_text('[Service]\nEnvironment="TELECAST_HOME=/srv/my tc"\n')
    assert installation.home() == bare / "srv/my tc"

    monkeypatch.setattr(installation, "program", lambda: ["/another/bin/telecast"])
    assert installation.home() == bare / "data"


def test_a_checkout_has_one_home_from_any_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("TELECAST_ROOT", str(tmp_path))
    monkeypatch.delenv("TELECAST_HOME")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "executable", str(installation._SOURCE / ".venv/bin/python"))

    assert installation.home() == ROOT.resolve() / "data"
    assert installation.command() == ".venv/bin/python manage.py"


def test_pages_and_messages_spell_it_as_the_install_does(admin, settings):
    settings.TELECAST_COMMAND = "sudo telecast"

    assert "sudo telecast staff unlock NAME" in Client().get("/admin/login/").text
    assert "“sudo telecast up”" in admin.get("/admin/broadcasts/worker/").text
    folders = ("broadcasts", "config", "subscribers", "templates")
    files = [f for n in folders for f in (ROOT / n).rglob("*") if f.suffix in (".py", ".html")]
    assert not [f for f in files if re.search(r"(“|<code>)telecast \w", f.read_text())]
