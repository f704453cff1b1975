from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts import registry
from broadcasts.management import base
from broadcasts.team import second_factors
from subscribers import keys
from subscribers.models import Bot


class Command(base.Command):
    help = "Encrypt tokens and other secrets under the first key, so that the others can go."

    @transaction.atomic
    def handle(self, **options: Any) -> None:
        bots = list(Bot.objects.select_for_update(no_key=True))
        for bot in bots:
            bot.encrypted_token = keys.encrypt(bot.token)
            bot.save(update_fields=["encrypted_token"])
        for step in registry.added().key_rotation_steps:
            step()
        second_factors.encrypt_again()
        self.stdout.write(_("Tokens encrypted under the first key: %d") % len(bots))
