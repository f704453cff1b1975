from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts.management import base
from broadcasts.team import accounts, lockouts, login_links, second_factors, single_sign_on
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal


class Command(base.Command):
    help = "List and invite staff, and help someone who cannot log in."
    preloads_features = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        verbs.add_parser("list", help="print each name, role, bots, second factor and state")
        invite = verbs.add_parser("invite", help="make an account, and print its invitation")
        invite.add_argument("username")
        invite.add_argument("--role", required=True, help="such as Editor, or superuser")
        invite.add_argument("--bot", action="append", metavar="USERNAME", help="can be repeated")
        for verb, text in {
            "link": "end their password and sessions, and print a link to choose a new one",
            "unlock": "lift their lockout",
            "reset_second_factor": "remove their authenticator app, passkeys and recovery codes",
        }.items():
            verbs.add_parser(verb, help=text).add_argument("username")

    def handle(self, verb: str, username: str = "", **options: Any) -> None:
        if verb == "list":
            for user in User.objects.order_by("username"):
                self.stdout.write("\t".join(_cells(user)))
        elif verb == "invite":
            self._print_link(_create(username, options["role"], options["bot"]))
        elif verb == "link":
            self._print_link(base.find_user(username))
        elif verb == "unlock":
            lockouts.lift(base.find_user(username), OPERATOR)
        else:
            second_factors.reset(base.find_user(username), OPERATOR)

    def _print_link(self, user: User) -> None:
        path = login_links.make(user, OPERATOR)
        if not settings.PUBLIC_URL:
            words = _("PUBLIC_URL is not set, so check the link's host and port.")
            self.stderr.write(words, style_func=str)
        self.stdout.write((settings.PUBLIC_URL or "http://127.0.0.1:8000") + path)


def _cells(user: User) -> list[str]:
    role = ", ".join(map(str, user.groups.all()))
    return [
        user.username,
        _("Superuser") if user.is_superuser else role,
        accounts.bots_in_words(user),
        second_factors.in_words(user) or _("Not set up"),
        _state(user),
    ]


def _state(user: User) -> str:
    if not (user.is_active and user.is_staff):
        return _("Deactivated")
    if lockouts.of(user):
        return _("Locked out")
    if single_sign_on.is_linked(user):
        return _("Single sign-on")
    return _("Active") if user.has_usable_password() else _("Invited")


@transaction.atomic
def _create(username: str, role: str, bots: list[str] | None) -> User:
    is_superuser = role.lower() == single_sign_on.SUPERUSER
    groups = Group.objects.filter(name__iexact=role)
    if not groups and not is_superuser:
        known = ", ".join([*Group.objects.values_list("name", flat=True), single_sign_on.SUPERUSER])
        words = _("There is no role “%(name)s”, only %(known)s.")
        raise Refusal(words % {"name": role, "known": known})
    if bots and is_superuser:
        raise Refusal(_("A superuser cannot be limited to some bots."))
    if User.objects.filter(username__iexact=username).exists():
        raise Refusal(_("Someone else has this username."))
    user = User(username=username, is_staff=True, is_superuser=is_superuser)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refusal(error.messages[0]) from None
    with accounts.editing(user, OPERATOR):
        user.save()
        user.groups.set(groups)
        accounts.limit_to(user, list(map(base.find_bot, bots)) if bots else None)
    return user
