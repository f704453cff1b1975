from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from broadcasts.management import base
from broadcasts.models import ApiKey
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR, Actor
from broadcasts.team.key_presets import PRESETS
from subscribers.errors import Refusal
from subscribers.models import Route


class Command(base.Command):
    help = "Make, list, limit and revoke keys of the HTTP API."
    preloads_features = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        add = verbs.add_parser("add", help="make a key and print it, this once")
        add.add_argument("name", help="the program that will use it")
        add.add_argument(
            "--preset",
            choices=list(PRESETS),
            metavar="PRESET",
            help="; ".join(f"{name}: {preset.label}" for name, preset in PRESETS.items()),
        )
        add.add_argument(
            "--may",
            action="append",
            default=[],
            choices=list(api_keys.SCOPES),
            metavar="RIGHT",
            help="; ".join(f"{name}: {label}" for name, (label, _p) in api_keys.SCOPES.items()),
        )
        add.add_argument("--bot", action="append", metavar="USERNAME", help="can be repeated")
        add.add_argument("--per-minute", type=int, default=ApiKey.USUAL_LIMIT, metavar="N")
        add.add_argument("--user", help="the member of staff in whose name it is made")
        verbs.add_parser("list", help="print each key's id, name, limit, bots and rights")
        limit = verbs.add_parser("limit", help="set a key's requests per minute")
        limit.add_argument("id")
        limit.add_argument("per_minute", type=int)
        verbs.add_parser("revoke", help="stop a key for good").add_argument("id")

    def handle(self, verb: str, **options: Any) -> None:
        if verb == "add":
            self._add(**options)
        elif verb == "limit":
            api_keys.set_limit(_find(options["id"]), options["per_minute"], OPERATOR)
        elif verb == "revoke":
            api_keys.revoke(_find(options["id"]), OPERATOR)
        else:
            for key in ApiKey.objects.filter(revoked_at=None).order_by("pk"):
                bots, rights = ", ".join(map(str, key.bots.all())), api_keys.scopes_of(key)
                cells = [key.pk, key.name, key.requests_per_minute, bots, "; ".join(rights)]
                self.stdout.write("\t".join(map(str, cells)))

    def _add(
        self,
        name: str,
        preset: str | None,
        may: list[str],
        bot: list[str] | None,
        per_minute: int,
        user: str | None,
        **options: object,
    ) -> None:
        if preset:
            may = [*PRESETS[preset].scopes, *may]
        if not may:
            raise Refusal(_("Give its rights with --may, or a --preset: %s.") % ", ".join(PRESETS))
        if "approve" in may and not user:
            raise Refusal(_("A key approves in the name of its maker: name one with --user."))
        bots = list(map(base.find_bot, bot)) if bot else [base.find_bot(None)]
        try:
            key, secret = api_keys.create(name.strip(), bots, may, _actor(user), per_minute)
        except PermissionDenied:
            raise Refusal(_("%s may not make a key with these bots and rights.") % user) from None
        self.stderr.write(_("Key %d is made. It cannot be shown again.") % key.pk, style_func=str)
        self.stdout.write(secret)


def _actor(username: str | None) -> Actor:
    if username is None:
        return OPERATOR
    return Actor.of_user(Route.COMMAND, base.find_user(username))


def _find(key_id: str) -> ApiKey:
    if not (key_id.isdecimal() and (key := ApiKey.objects.filter(pk=key_id).first())):
        raise Refusal(_("There is no key %s.") % key_id)
    return key
