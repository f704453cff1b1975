import json
from argparse import ArgumentParser
from uuid import uuid4

from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import direct, direct_batches
from broadcasts.management import base
from broadcasts.models import Campaign, Reason
from broadcasts.reporting import direct as reporting
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Send a campaign's published version to one chat, and print the message's id."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("campaign", help="its id or its name")
        parser.add_argument("chat_id", type=int, nargs="?")
        parser.add_argument("--external-id", metavar="ID", help="in place of the chat id")
        parser.add_argument("--data", default="{}", metavar="JSON")
        parser.add_argument("--key", help="repeating a command with the same key sends nothing")

    def handle(
        self,
        campaign: str,
        chat_id: int | None,
        external_id: str | None,
        data: str,
        key: str | None,
        **rest: object,
    ) -> None:
        key = str(uuid4()) if key is None else key
        order = direct_batches.Order(key, chat_id, _parsed(data), external_id)
        message_id = direct.send(_find(campaign), order, OPERATOR).message_id
        self.stdout.write(str(message_id))
        outcome = reporting.as_json([message_id])[message_id]
        if outcome["reason"]:
            self.stderr.write(f"{outcome['state']}: {Reason(outcome['reason']).label}")


def _parsed(data: str) -> Json:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Refusal(_("--data is not JSON: %s.") % error) from None


def _find(given: str) -> Campaign:
    is_id = given.isdecimal() and len(given) < 18
    found = Campaign.objects.filter(**{"pk" if is_id else "name": given}).order_by("pk")
    if not found:
        raise Refusal(_("There is no campaign “%s”.") % given)
    if len(found) > 1:
        ids = ", ".join(str(campaign.pk) for campaign in found)
        raise Refusal(_("Several campaigns have that name, so give one of their ids: %s.") % ids)
    return found[0]
