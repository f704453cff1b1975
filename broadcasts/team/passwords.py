"""What follows from a new password, whichever page or command sets it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver

from broadcasts.models import AuditEntry, LoginLink, PrintedPassword
from broadcasts.team import lockouts
from broadcasts.team.actors import OPERATOR, Actor

_changer: ContextVar[Actor] = ContextVar("password changer", default=OPERATOR)


@contextmanager
def changed_by(actor: Actor) -> Iterator[None]:
    """Outside such a block, a change is taken to come from the command line."""
    token = _changer.set(actor)
    try:
        yield
    finally:
        _changer.reset(token)


@transaction.atomic
def make_for_printing(user: User) -> str:
    """This password serves only to choose another. The demo's stays: it guards only samples."""
    user.set_password(password := secrets.token_urlsafe(12))
    user.save(update_fields=["password"])
    if not settings.TELECAST_DEMO:
        PrintedPassword.objects.create(user=user)
    return password


def is_printed(user: User) -> bool:
    return user.has_usable_password() and PrintedPassword.objects.filter(user=user).exists()


def revoke(user: User) -> None:
    """Every session ends with it. Without any password, the account would count as only invited."""
    User.objects.filter(pk=user.pk).update(password=make_password(secrets.token_urlsafe(32)))
    PrintedPassword.objects.filter(user=user).delete()


@receiver(post_save, sender=User)
def _record(instance: User, created: bool, **kwargs: object) -> None:
    # Django keeps a newly set password here during the save, but not one that it only rehashes.
    if instance._password is not None and not created:  # type: ignore[attr-defined]
        _changer.get().audit(AuditEntry.Action.PASSWORD, None, instance)
        LoginLink.objects.filter(user=instance).delete()
        PrintedPassword.objects.filter(user=instance).delete()
        lockouts.forget_passwords(instance)
