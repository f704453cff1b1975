"""Gives the API a body that Caddy passed on without a length. Django would read none of it."""

import tempfile
from wsgiref.types import WSGIEnvironment

_MOST_BYTES = 256 * 2**20  # more than any route takes
_PIECE_BYTES = 2**20


def measure(environ: WSGIEnvironment) -> bool:
    """Returns False if the body is too large."""
    is_chunked = "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH")
    if not (is_chunked and environ["PATH_INFO"].startswith("/api/")):
        return True
    body = tempfile.SpooledTemporaryFile(_PIECE_BYTES)  # noqa: SIM115  It ends with the request.
    while piece := environ["wsgi.input"].read(_PIECE_BYTES):
        if body.tell() > _MOST_BYTES:
            return False
        body.write(piece)
    environ.update({"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body})
    body.seek(0)
    return True
