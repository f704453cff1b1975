"""The admin serves the manual, and each of its pages has a Help link into it."""

import re
import tomllib
from urllib.parse import urldefrag, urljoin

import pytest
from django.contrib import admin as django_admin
from django.test import Client

from broadcasts.admin import manual
from broadcasts.admin.frame import help_links
from tests.harness.data import make_staff
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database

BASE = "/admin/manual/"


def test_links_anchors_and_pictures_work_from_the_contents_and_from_help(admin):
    pages = {path: admin.get(BASE + path) for path in manual.files()}
    html = {path: page.content.decode() for path, page in pages.items() if path.endswith(".md")}
    links = {
        path: {
            urljoin(path, link)
            for link in re.findall(
                r'<(?:a href|img src)="([^":]+)"', re.search("(?s)<article.*</article>", text)[0]
            )
        }
        for path, text in html.items()
    }
    wanted = {f"docs/{place}" for place in help_links.PLACES.values()}.union(*links.values())

    assert {page.status_code for page in pages.values()} == {200}
    assert links[manual.CONTENTS] == set(html) - {manual.CONTENTS}
    for path, anchor in map(urldefrag, wanted):
        assert path in pages
        assert not anchor or f' id="{anchor}">' in html[path], f"{path}#{anchor}"
    assert "<table" in html["docs/limits.md"]
    assert "{{ first_name" in html["docs/liquid.md"]
    assert pages["docs/images/report.webp"].getvalue()[8:12] == b"WEBP"


def test_it_is_for_all_staff_and_serves_nothing_else(db, login):
    support = login(make_staff("Support"))

    assert Client().get(BASE + manual.CONTENTS).url.startswith("/admin/login/")
    assert "For staff" in support.get(BASE, follow=True).text
    for path in ("manage.py", "docs/../manage.py", "docs/", "docs/missing.md"):
        assert support.get(BASE + path).status_code == 404


def test_every_route_has_its_part_of_the_manual(admin):
    routes = {
        pattern.name
        for model_admin in django_admin.site._registry.values()
        for pattern in model_admin.urls
    }

    assert [route for route in routes - {None} if not help_links.place_of(route)] == []
    assert f'href="{BASE}docs/staff-guide.md#the-home-page"' in admin.get("/admin/").text
    assert f'href="{BASE}docs/teams.md#approval"' in admin.get("/admin/broadcasts/approval/").text


def test_the_wheel_and_the_image_hold_it():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    included = build["targets"]["wheel"]["force-include"]
    copied = (ROOT / ".dockerignore").read_text().split()

    for path in manual.files():
        source = "docs" if path.startswith("docs/") else path
        assert included[source] == f"broadcasts/manual/{source}"
        assert f"!{source}" in copied
