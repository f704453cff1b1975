"""How a call fared, in words."""

from broadcasts.models import WebhookCall
from broadcasts.models.webhooks import Attempt
from broadcasts.runtime import outbound
from subscribers.phrases import gettext as _

KEY_PROBLEM, OWN_PROBLEM = "key", "own"
# So many failures in a row need attention. One call alone has had them after ten minutes.
WORRYING_FAILURES = 5


def in_words(call: WebhookCall | Attempt) -> str:
    if call.problem == KEY_PROBLEM:
        return _("The secret was stored under another encryption key: restore that, or replace it.")
    if call.problem == OWN_PROBLEM:
        return _("Telecast could not make the call. Read the log of the “fast” worker.")
    if call.problem:
        return str(outbound.Problem(call.problem).label)
    if call.status and 300 <= call.status < 400:
        return _("HTTP %d. Redirects are not followed, so give the final address.") % call.status
    return f"HTTP {call.status}" if call.status else ""
