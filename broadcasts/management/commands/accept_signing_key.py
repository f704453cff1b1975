from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts.bot import telegram_setup
from broadcasts.management import base
from broadcasts.models import AuditEntry
from broadcasts.runtime import signing_key
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from subscribers.models import Bot


class Command(base.Command):
    help = (
        "Go on with a new signing key, when the old one is lost for good. The links in sent "
        "messages stop working, and people who were erased are not recognised."
    )

    def prepare(self) -> None:
        """Every other command refuses the new key."""

    def handle(self, **options: Any) -> None:
        if signing_key.problem():
            with transaction.atomic():
                signing_key.remember()
                OPERATOR.audit(AuditEntry.Action.EDIT, None, "Signing key")
        self.stdout.write(_("The database takes the present signing key."))
        # Their secret comes from the key.
        failures = []
        for bot in Bot.objects.filter(updates=Bot.Updates.WEBHOOK):
            try:
                telegram_setup.register_for_updates(bot, Bot.Updates.WEBHOOK)
            except Refusal as problem:
                failures.append(f"{bot}: {problem}")
        if failures:
            words = _("These bots get no updates until you run this again. %s")
            raise Refusal(words % " ".join(failures))
