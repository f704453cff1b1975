"""What follows from a new password, whichever page or command sets it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.contrib.auth.models import User
from django.db.models.signals import post_save
from django.dispatch import receiver

from broadcasts.models import AuditEntry, LoginLink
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


@receiver(post_save, sender=User)
def _record(instance: User, created: bool, **kwargs: object) -> None:
    # Django keeps a newly set password here during the save, but not one that it only rehashes.
    if vars(instance).get("_password") is not None and not created:
        _changer.get().audit(AuditEntry.Action.PASSWORD, None, instance)
        LoginLink.objects.filter(user=instance).delete()
        lockouts.forget_passwords(instance)
