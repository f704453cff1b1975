"""Serves the manual. Its addresses are its files' paths, so its links need no rewriting."""

from functools import cache
from pathlib import Path

from django.contrib import admin
from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

CONTENTS = "docs/README.md"
# pyproject.toml and .dockerignore name these too.
_FILES = (
    "docs/**/*.md",
    "docs/images/*.webp",
    "deploy/nginx.conf",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "SECURITY.md",
)


@cache
def files() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries them inside this package, and a checkout has them beside it.
    root = package / "manual" if (package / "manual" / CONTENTS).exists() else package.parent
    found = (file for pattern in _FILES for file in root.glob(pattern))
    return {file.relative_to(root).as_posix(): file for file in found}


def page(request: HttpRequest, path: str) -> HttpResponseBase:
    if not (file := files().get(path)):
        raise Http404
    if file.suffix != ".md":
        kind = "image/webp" if file.suffix == ".webp" else "text/plain; charset=utf-8"
        return FileResponse(file.open("rb"), content_type=kind)
    heading, _newline, text = file.read_text("utf-8").partition("\n")
    context = {
        "title": _("Manual"),
        "heading": heading.removeprefix("# "),
        "text": _html(text),
        "contents": CONTENTS if path != CONTENTS else "",
    }
    return render(request, "telecast/manual.html", admin.site.each_context(request) | context)


def _html(text: str) -> SafeString:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.anchors import anchors_plugin

    markdown = MarkdownIt("js-default").use(anchors_plugin, max_level=4)
    html = markdown.render(text)
    # What scrolls sideways on a phone must be within the keyboard's reach.
    for tag in ("table", "pre"):
        html = html.replace(f"<{tag}>", f'<{tag} tabindex="0">')
    return SafeString(html)
