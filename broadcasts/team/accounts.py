"""Changes of an account. Each is recorded, and leaves a superuser who can log in."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import Permission, User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy

from broadcasts.models import ApiKey, AuditEntry, BotLimit, LoginLink
from broadcasts.team import api_keys, changes, descriptions, roles
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change
from broadcasts.team.descriptions import Parts
from subscribers import clock, phrases
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from subscribers.phrases import gettext as _

_VERBS = {
    "view": gettext_lazy("View"),
    "add": gettext_lazy("Add"),
    "change": gettext_lazy("Change"),
    "delete": gettext_lazy("Delete"),
}


@contextmanager
def editing(user: User, actor: Actor | None) -> Iterator[None]:
    """Around a block that saves the user. Without an actor, the user is the actor."""
    with _keeping_a_superuser(user):
        stored = User.objects.filter(pk=user.pk).first()
        if user.pk and not stored:
            raise Refusal(_("It has been deleted."))
        before = _describe(stored) if stored else {}
        old_rights = set(stored.user_permissions.all()) if stored else set()
        yield
        stored = User.objects.get(pk=user.pk)
        changed = [
            Change(label, before.get(label, ""), text)
            for label, text in _describe(stored).items()
            if text != before.get(label, "") and (before or text != descriptions.value(False))
        ]
        changed += changed_rights(old_rights, set(stored.user_permissions.all()))
        if changed:
            actor = actor or Actor.of_user(Route.ADMIN, stored)
            actor.audit(AuditEntry.Action.ROLE, None, stored, changes.in_words(changed))


def limit_to(user: User, bots: Iterable[Bot] | None) -> None:
    """Limits a user to `bots`. None stands for all, and for those that are added later."""
    if bots is None:
        BotLimit.objects.filter(user=user).delete()
    else:
        BotLimit.objects.get_or_create(user=user)[0].bots.set(bots)


def bots_in_words(user: User) -> str:
    if user.is_superuser or not hasattr(user, "bot_limit"):
        return _("All bots")
    return ", ".join(sorted(map(str, user.bot_limit.bots.all()))) or _("No bot")


def keys_of(user: User) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(created_by=user, revoked_at=None).order_by("pk")


def identities() -> QuerySet[SocialAccount]:
    """The accounts at the present provider. Another's subject of that name is someone else."""
    return SocialAccount.objects.filter(provider=settings.TELECAST_OIDC_ISSUER)


def is_last_superuser(user: User) -> bool:
    return list(_superusers()) == [user]


def require_another_superuser(user: User) -> None:
    if is_last_superuser(user):
        raise _last_superuser(user)


def deactivate(user: User, revoked: Iterable[ApiKey], actor: Actor) -> None:
    with editing(user, actor):
        User.objects.filter(pk=user.pk).update(is_active=False)
        LoginLink.objects.filter(user=user).delete()
        end_sessions(user)  # or they would come back with the account
        for key in revoked:
            api_keys.revoke(key, actor)


def activate(user: User, actor: Actor) -> None:
    with editing(user, actor):
        User.objects.filter(pk=user.pk).update(is_active=True, is_staff=True)


def delete(user: User, revoked: Iterable[ApiKey], actor: Actor) -> None:
    with _keeping_a_superuser(user):
        for key in revoked:
            api_keys.revoke(key, actor)
        actor.audit(AuditEntry.Action.ROLE, None, user, _("Deleted"))
        User.objects.filter(pk=user.pk).delete()


def remove_password(user: User, actor: Actor) -> None:
    with _keeping_a_superuser(user):
        user.set_unusable_password()
        user.save(update_fields=["password"])
        actor.audit(AuditEntry.Action.PASSWORD, None, user, _("Removed the password"))


def unlink(user: User, actor: Actor) -> None:
    with _keeping_a_superuser(user):
        if SocialAccount.objects.filter(user=user).delete()[0]:
            actor.audit(AuditEntry.Action.ROLE, None, user, _("Unlinked single sign-on"))
            end_sessions(user)


def end_sessions(user: User) -> None:
    for session in Session.objects.filter(expire_date__gt=clock.now()).iterator():
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def right_in_words(permission: Permission) -> str:
    # Django stores the names of permissions in English, and shows them untranslated.
    verb = _VERBS.get(permission.codename.partition("_")[0])
    model = permission.content_type.model_class()
    kind = model._meta.verbose_name if model else permission.content_type.name
    return phrases.fill("%s / %s", phrases.capfirst(kind), verb or _(permission.name))


def changed_rights(old: set[Permission], new: set[Permission]) -> list[Change]:
    word = descriptions.value
    return [
        Change(right_in_words(right), word(right in old), word(right in new))
        for right in sorted(old ^ new, key=lambda right: right.pk)
    ]


@contextmanager
def _keeping_a_superuser(user: User) -> Iterator[None]:
    with transaction.atomic():
        # All of them, or two could demote each other at one moment.
        concerned = User.objects.filter(Q(is_superuser=True) | Q(pk=user.pk)).order_by("pk")
        list(concerned.select_for_update(no_key=True))
        was_last = is_last_superuser(user)
        yield
        if was_last and not _superusers().exists():
            raise _last_superuser(user)


def _superusers() -> QuerySet[User]:
    """A superuser who is only invited does not count, since the link may never be used."""
    has_password = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX)
    can_log_in = has_password | Q(pk__in=identities().values("user"))
    return User.objects.filter(can_log_in, is_superuser=True, is_staff=True, is_active=True)


def _last_superuser(user: User) -> Refusal:
    words = _("“%s” is the last superuser who can log in. Make someone else one first.")
    return Refusal(words % user)


def _describe(user: User) -> Parts:
    return {
        _("Username"): user.username,
        _("First name"): user.first_name,
        _("Last name"): user.last_name,
        _("Role"): phrases.join(", ", map(roles.title, user.groups.order_by("pk"))),
        _("Access"): bots_in_words(user),
        _("Superuser"): descriptions.value(user.is_superuser),
        _("Active"): descriptions.value(user.is_active),
    }
