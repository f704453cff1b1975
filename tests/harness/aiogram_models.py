"""Checks requests against aiogram's models of the Bot API, which nobody here wrote."""

import json
import re
from contextlib import contextmanager
from unittest.mock import patch

from broadcasts.botapi import client


def check(method, params, uploads=()):
    """Refuses a missing, unknown or mistyped field at any depth. `uploads` are fields' names."""
    from aiogram import methods  # which takes seconds

    attached = set(re.findall(r'"attach://([^"]+)"', json.dumps(params)))
    assert attached <= set(uploads), f"{method} names a file that it does not carry"
    files = dict.fromkeys(set(uploads) - attached, "an upload")
    model = getattr(methods, method[0].upper() + method[1:])
    model.model_validate(params | files, extra="forbid")


@contextmanager
def checked_requests():
    """Checks all that this process sends in the block, as it leaves. Gives the methods' names."""
    made, names, do_request = [], [], client._Transport.do_request

    async def note(transport, url, method, request_data=None, **timeouts):
        names.append(url.rpartition("/")[2])
        made.append((names[-1], request_data.parameters, list(request_data.multipart_data)))
        return await do_request(transport, url, method, request_data, **timeouts)

    with patch.object(client._Transport, "do_request", note):
        yield names
    # Afterwards, because the client turns any error into an outcome.
    for request in made:
        check(*request)
