import gc
import os
import sys
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application

from config import chunked_bodies
from subscribers.errors import Refusal

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
_django = get_wsgi_application()
gc.set_threshold(20_000)  # by default, collections come during every few requests

from broadcasts.maintenance import startup  # noqa: E402  It needs the models.

_BOOT_ERROR = 3  # after any other status, gunicorn would start this process again and again

try:
    _is_prepared = startup.prepare_if_reachable()
except Refusal as refusal:
    print(refusal, file=sys.stderr)
    sys.exit(_BOOT_ERROR)


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    global _is_prepared
    if not _is_prepared and environ["PATH_INFO"] != "/healthz":
        _is_prepared = startup.prepare_if_reachable()
    if not chunked_bodies.measure(environ):
        start_response("413 Content Too Large", [])
        return []
    return _django(environ, start_response)
