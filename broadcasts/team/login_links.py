"""Invitations and resets: a link that works once, which a superuser hands over."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext_lazy

from broadcasts.models import ApiKey, AuditEntry, LoginLink
from broadcasts.team import lockouts, passwords
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Route
from subscribers.phrases import gettext as _

INVITATION_LASTS, RESET_LASTS = timedelta(days=7), timedelta(days=1)
SPENT = gettext_lazy("This link has been used, or has expired. Ask a superuser for a new one.")


def is_invitation(user: User) -> bool:
    return not user.has_usable_password()


@transaction.atomic
def make(user: User, actor: Actor) -> str:
    """Returns its path, which is stored nowhere. An earlier link and the password stop working."""
    if not (user.is_active and user.is_staff):
        raise Refusal(_("“%s” is deactivated.") % user)
    if is_invitation(user):
        lasts, words = INVITATION_LASTS, _("Made an invitation")
    else:
        lasts, words = RESET_LASTS, _("Made a link to reset the password")
        passwords.revoke(user)
    token = secrets.token_urlsafe(32)
    link = {"digest": ApiKey.digest_of(token), "expires_at": clock.now() + lasts}
    LoginLink.objects.update_or_create(user=user, defaults=link)
    actor.audit(AuditEntry.Action.ROLE, None, user, words)
    return reverse("login_link", args=[token])


@transaction.atomic
def withdraw(user: User, actor: Actor) -> None:
    if LoginLink.objects.filter(user=user).delete()[0]:
        actor.audit(AuditEntry.Action.ROLE, None, user, _("Withdrew the link"))


def find(token: str) -> LoginLink | None:
    return _working(ApiKey.digest_of(token))


def spend(digest: str) -> User:
    """Call it in the transaction that uses the link. Of two at one moment, one is refused."""
    link = _working(digest)
    if link:
        User.objects.select_for_update(no_key=True).filter(pk=link.user_id).first()
    if not link or not LoginLink.objects.filter(digest=digest).delete()[0]:
        raise Refusal(SPENT)
    return link.user


@transaction.atomic
def set_password(link: LoginLink, password: str) -> User:
    user = spend(link.digest)
    user.set_password(password)
    with passwords.changed_by(Actor.of_user(Route.ADMIN, user)):
        user.save(update_fields=["password"])
    lockouts.forget_codes(user)
    return user


def _working(digest: str) -> LoginLink | None:
    working = LoginLink.objects.filter(expires_at__gt=clock.now(), user__is_active=True)
    return working.filter(digest=digest).select_related("user").first()
