import sys
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.management import base
from broadcasts.monitoring import alerts
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Send a test alert to each Telegram chat, e-mail address and webhook that gets alerts."
    needs_current_database = False

    def handle(self, **options: Any) -> None:
        problems = dict(alerts.send_test())
        if not problems:
            raise Refusal(
                _("Set TELECAST_ALERT_CHATS, TELECAST_ALERT_EMAILS or TELECAST_ALERT_URL first.")
            )
        for name, problem in problems.items():
            words = _("PROBLEM  %(title)s: %(cure)s") if problem else _("sent     %(title)s")
            self.stdout.write(words % {"title": name, "cure": problem})
        if any(problems.values()):
            sys.exit(1)
