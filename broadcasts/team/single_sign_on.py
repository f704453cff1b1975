"""Whose account someone gets whom the OpenID provider vouches for, and with which roles.

A person is known by issuer and subject. Their name and e-mail address never find an account,
because many providers let people choose those.
"""

import logging
import re
from dataclasses import dataclass
from itertools import count
from typing import Self

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import IntegrityError, transaction

from broadcasts.botapi.json_types import Json
from broadcasts.models import AuditEntry
from broadcasts.team import accounts, login_links
from broadcasts.team.actors import Actor
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.models import Route
from subscribers.phrases import gettext as _

SUPERUSER = "superuser"  # in TELECAST_OIDC_ROLES, beside the names of roles

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Grant:
    """What a person's groups at the provider stand for."""

    roles: list[Group]
    is_superuser: bool

    @classmethod
    def of(cls, claims: Json) -> Self:
        given = claims.get(settings.TELECAST_OIDC_GROUPS_CLAIM)
        groups = given if isinstance(given, list) else [given]
        names = {role for group, role in settings.TELECAST_OIDC_ROLES.items() if group in groups}
        roles = list(Group.objects.filter(name__in=names))
        if unknown := names - {SUPERUSER} - {role.name for role in roles}:
            log.warning("TELECAST_OIDC_ROLES names roles that do not exist: %s", sorted(unknown))
        return cls(roles, SUPERUSER in names)

    @property
    def is_empty(self) -> bool:
        return not (self.roles or self.is_superuser)


def decides_roles() -> bool:
    return bool(settings.TELECAST_OIDC_ISSUER and settings.TELECAST_OIDC_ROLES)


def decides_superusers() -> bool:
    return decides_roles() and SUPERUSER in settings.TELECAST_OIDC_ROLES.values()


def is_linked(user: User) -> bool:
    return accounts.identities().filter(user=user.pk).exists()


def sign_in(claims: Json) -> User:
    grant = _Grant.of(claims)
    identity = accounts.identities().filter(uid=claims["sub"]).first()
    if not identity:
        return _create(claims, grant)
    user = identity.user
    _give(user, grant)
    if decides_roles() and grant.is_empty:
        accounts.end_sessions(user)
        raise _no_access(claims)
    return user


@transaction.atomic
def link(user: User, claims: Json) -> None:
    """Links an account whose owner has shown that it is theirs."""
    grant = _Grant.of(claims)
    if decides_roles() and grant.is_empty:
        raise _no_access(claims)
    _store_identity(user, claims)
    _give(user, grant)


@transaction.atomic
def accept_invitation(digest: str, claims: Json) -> User:
    user = login_links.spend(digest)
    link(user, claims)
    return user


@transaction.atomic
def _create(claims: Json, grant: _Grant) -> User:
    if grant.is_empty:
        raise _no_access(claims)
    user = User(
        username=_free_name(claims),
        first_name=str(claims.get("given_name") or claims.get("name") or "")[:150],
        last_name=str(claims.get("family_name") or "")[:150],
        is_staff=True,
        is_superuser=grant.is_superuser,
    )
    user.set_unusable_password()
    with accounts.editing(user, None):
        user.save()
        user.groups.set(grant.roles)
    _store_identity(user, claims)
    return user


def _store_identity(user: User, claims: Json) -> None:
    issuer, subject = settings.TELECAST_OIDC_ISSUER, claims["sub"]
    SocialAccount.objects.filter(user=user).delete()
    try:
        SocialAccount.objects.create(user=user, provider=issuer, uid=subject)
    except IntegrityError:
        words = _("That account at %s belongs to another member of staff here.")
        raise Refusal(words % settings.TELECAST_OIDC_NAME) from None
    actor = Actor.of_user(Route.ADMIN, user)
    detail = phrases.fill("%s\n%s %s", _("Linked single sign-on"), issuer, subject)
    actor.audit(AuditEntry.Action.ROLE, None, user, detail)


def _give(user: User, grant: _Grant) -> None:
    if not decides_roles():
        return
    with accounts.editing(user, None):
        user.groups.set(grant.roles)
        if decides_superusers() and not accounts.is_last_superuser(user):
            user.is_superuser = grant.is_superuser
            user.save(update_fields=["is_superuser"])


def _free_name(claims: Json) -> str:
    wanted = str(claims.get("preferred_username") or claims.get("email") or "")
    name = re.sub(r"[^\w.@+-]", "", User.normalize_username(wanted))[:140] or "staff"
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(each for each in names if not User.objects.filter(username__iexact=each).exists())


def _no_access(claims: Json) -> Refusal:
    groups = claims.get(settings.TELECAST_OIDC_GROUPS_CLAIM)
    log.warning("Single sign-on refused the subject %r, in the groups %r", claims["sub"], groups)
    words = _("Your account at %s has no access to Telecast. Ask a superuser for it.")
    return Refusal(words % settings.TELECAST_OIDC_NAME)
