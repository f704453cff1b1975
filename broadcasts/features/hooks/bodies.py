"""Reads what was posted to a hook: JSON, or the fields of a form."""

import json
from contextlib import suppress
from io import BytesIO

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, QueryDict
from django.http.multipartparser import MultiPartParserError

from broadcasts.botapi.json_types import Json
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

# Alertmanager posts a whole storm in one body, and never posts a shorter one instead.
MOST_BYTES = 20 * 2**20


class TooLarge(Refusal):
    pass


class Unreadable(Refusal):
    pass


def as_data(request: HttpRequest) -> Json:
    """JSON is taken whatever its Content-Type says, since many tools get that wrong."""
    body = _bytes(request)
    with suppress(ValueError):
        return _named(_json(body.decode(json.detect_encoding(body), "replace")))
    try:
        form = _form(request, body)
    except (MultiPartParserError, SuspiciousOperation) as error:
        raise Unreadable(_("The form cannot be read: %s") % error) from None
    if not form:
        raise Unreadable(_("The body is not JSON, and not a form."))
    fields: Json = {
        name: values if len(values) > 1 or name.endswith("[]") else values[0]
        for name, values in form.lists()
    }
    # GitHub and others put their JSON into this field.
    with suppress(ValueError):
        if isinstance(payload := _json(str(form.get("payload", ""))), dict | list):
            del fields["payload"]
            return fields | _named(payload)
    return fields


def _bytes(request: HttpRequest) -> bytes:
    # gunicorn's own stream also gives a body that comes in chunks, which Django takes for empty.
    is_chunked = (
        request.META.get("wsgi.input_terminated") and "Content-Length" not in request.headers
    )
    body: bytes = (request.META["wsgi.input"] if is_chunked else request).read(MOST_BYTES + 1)
    if len(body) > MOST_BYTES:
        raise TooLarge(
            _("An incoming webhook's body may have at most %d MB.") % (MOST_BYTES // 2**20)
        )
    return body


def _json(text: str) -> object:
    """A tool that fills in a template of JSON often leaves line breaks in its texts."""
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise Unreadable(_("The body is nested too deep.")) from None


def _named(value: object) -> Json:
    if isinstance(value, dict):
        return value
    return {"items" if isinstance(value, list) else "value": value}


def _form(request: HttpRequest, body: bytes) -> QueryDict | None:
    """A file gives only its name."""
    if request.content_type == "multipart/form-data":
        meta = request.META | {"CONTENT_LENGTH": len(body)}
        fields, files = request.parse_file_upload(meta, BytesIO(body))
        fields = fields.copy()
        for name, uploads in files.lists():
            for upload in uploads:
                fields.appendlist(name, upload.name or "")
                upload.close()
        return fields
    # curl gives this type to any body, so also to broken JSON and to plain words.
    has_fields = b"=" in body and not body.lstrip().startswith((b"{", b"["))
    if request.content_type == "application/x-www-form-urlencoded" and has_fields:
        return QueryDict(body, encoding=request.encoding)
    return None
