import sys
from argparse import ArgumentParser
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.management import base
from broadcasts.monitoring.selftest import Finding, SelfTest
from broadcasts.sending import recipient_lookup


class Command(base.Command):
    help = "Send one chat each kind of message, edit, pin and delete them, and report on it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat_id", type=int, help="a chat of your own, which knows the bot")
        base.add_bot_option(parser)

    def handle(self, chat_id: int, bot: str | None, **options: Any) -> None:
        recipient_lookup.check_chat_id(chat_id)
        findings: list[Finding] = []

        def report(finding: Finding) -> None:
            findings.append(finding)
            words = _("PROBLEM  %(request)s: %(problem)s")
            if not finding.problem:
                words = (
                    _("ok       %(request)s") if finding.was_tried else _("skipped  %(request)s")
                )
            self.stdout.write(words % {"request": finding.request, "problem": finding.problem})
            self.stdout.flush()

        test = SelfTest(base.find_bot(bot), chat_id, report)
        # The report may be passed on, so it names no host, bot or chat.
        heading = _("Telecast %s, against a server that is not Telegram's own")
        if urlsplit(settings.TELEGRAM_API_URL).hostname == "api.telegram.org":
            heading = _("Telecast %s, against Telegram")
        self.stdout.write(heading % settings.TELECAST_VERSION)
        test.run()
        problems = sum(bool(finding.problem) for finding in findings)
        self.stdout.write(_("Problems: %d.") % problems)
        if problems:
            sys.exit(1)
