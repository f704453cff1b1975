"""Authenticator apps, passkeys and recovery codes. django-allauth stores and checks them."""

from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from broadcasts.models import AuditEntry
from broadcasts.runtime import command_line
from broadcasts.team import accounts, lockouts
from broadcasts.team.actors import Actor
from subscribers import keys
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

NAMES = {
    Authenticator.Type.TOTP: gettext_lazy("Authenticator app"),
    Authenticator.Type.WEBAUTHN: gettext_lazy("Passkey"),
    Authenticator.Type.RECOVERY_CODES: gettext_lazy("Recovery codes"),
}
# Recovery codes only stand in for one of these.
_MAIN = (Authenticator.Type.TOTP, Authenticator.Type.WEBAUTHN)
_ENCRYPTED = ("secret", "seed")


def in_use() -> QuerySet[Authenticator]:
    return Authenticator.objects.filter(type__in=_MAIN)


def has_any(user: User) -> bool:
    return in_use().filter(user=user).exists()


def in_words(user: User) -> str:
    # By the relation, which a list fetches in advance. django-stubs does not see allauth's models.
    kinds = {factor.type for factor in user.authenticator_set.all()}  # type: ignore[attr-defined]
    return ", ".join(str(NAMES[kind]) for kind in _MAIN if kind in kinds)


@transaction.atomic
def reset(user: User, actor: Actor) -> None:
    """Whoever has the lost phone may also be logged in on it, so their sessions end."""
    if Authenticator.objects.filter(user=user).delete()[0]:
        actor.audit(AuditEntry.Action.ROLE, None, user, _("Reset the second factor"))
    lockouts.lift(user, actor)
    accounts.end_sessions(user)


def decrypt(sealed: str) -> str:
    try:
        return keys.decrypt(sealed)
    except Refusal:
        words = _(
            "A second factor was stored under another encryption key: restore that key, or "
            "run “%s”."
        )
        raise Refusal(words % command_line.of("staff reset_second_factor")) from None


def encrypt_again() -> None:
    for factor in Authenticator.objects.select_for_update():
        for name in factor.data.keys() & _ENCRYPTED:
            factor.data[name] = keys.encrypt(decrypt(factor.data[name]))
        factor.save(update_fields=["data"])
