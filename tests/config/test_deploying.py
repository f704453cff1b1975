import json
import re

import httpx
import pytest
from django.contrib.auth.models import User

from config import VERSION
from subscribers import keys
from tests.harness.data import fresh, make_campaign, settled, start
from tests.harness.files import attach, photo
from tests.harness.processes import ROOT

pytestmark = [pytest.mark.any_database, pytest.mark.slow]
PUBLIC = {"PUBLIC_URL": "https://telecast.example"}


def test_behind_an_https_proxy_the_checks_are_clean_and_forms_work(db, install):
    assert install.command("check", "--deploy", "--fail-level=WARNING", **PUBLIC).returncode == 0
    User.objects.create_superuser("owner", password="a long password")
    install.web(**PUBLIC)
    login = f"{install.url}/admin/login/"
    assert httpx.get(login).headers["Location"] == "https://telecast.example/admin/login/"

    proxied = {"Host": "telecast.example", "X-Forwarded-Proto": "https"}
    page = httpx.get(login, headers=proxied)
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', page.text)[1]
    form = {"csrfmiddlewaretoken": token, "username": "owner", "password": "a long password"}
    proxied["Cookie"] = page.headers["Set-Cookie"].partition(";")[0]
    origins = ("https://other.example", "https://telecast.example")
    answers = [httpx.post(login, data=form, headers=proxied | {"Origin": o}) for o in origins]

    assert [answer.status_code for answer in answers] == [403, 302]


def test_the_encryption_key_can_be_rotated(bot, install, settings):
    token, (old,) = bot.token, settings.TELECAST_ENCRYPTION_KEYS
    assert (
        "another encryption key"
        in install.command("rotate_key", TELECAST_ENCRYPTION_KEYS="new").stderr
    )

    install.command("rotate_key", TELECAST_ENCRYPTION_KEYS=f"new,{old}")

    settings.TELECAST_ENCRYPTION_KEYS = ["new"]
    assert keys.decrypt(fresh(bot).encrypted_token) == token


def test_a_worker_reads_uploads_from_the_configured_storage(bot, install, settings, tmp_path):
    shared = settings.STORAGES["default"] | {"OPTIONS": {"location": str(tmp_path)}}
    settings.STORAGES = settings.STORAGES | {"default": shared}
    file = attach(campaign := make_campaign(bot), photo()).file
    install.worker(TELECAST_STORAGE=json.dumps(shared))

    assert settled(start(campaign)).sent == 3
    assert not (settings.MEDIA_ROOT / file.name).exists()


def test_flower_does_not_start_without_a_login(install):
    assert "needs a login" in install.command("flower").stderr


def test_the_example_settings_pass_doctor_and_the_status_page_gives_the_version(admin, install):
    example = dict(re.findall(r"(?m)^(\w+)=(.*)", (ROOT / "deploy/example.env").read_text()))

    assert install.command("doctor", "--only", "settings", **example).returncode == 0
    assert f"Telecast {VERSION}<" in admin.get("/admin/broadcasts/worker/").text
