"""Makes and revokes the keys of the HTTP API."""

from collections.abc import Iterable

from django.contrib.auth.models import Permission
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from broadcasts.models import ApiKey, AuditEntry
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.models import Bot

# What a key can be allowed, each with the permissions that it stands for.
SCOPES = {
    "read": (_("Read campaigns and reports"), "view_campaign view_run view_delivery"),
    "audience": (
        _("Read, add and change subscribers"),
        "view_subscriber add_subscriber change_subscriber",
    ),
    "erase": (_("Erase subscribers"), "erase_subscriber"),
    "write": (_("Write campaigns"), "view_campaign add_campaign change_campaign"),
    "send": (_("Send and schedule campaigns"), "send_campaign add_schedule"),
    "control": (_("Pause, resume, cancel and retry runs"), "control_run"),
    "amend": (_("Correct and recall messages"), "correct_run recall_run"),
    "resend": (_("Resend unknown deliveries"), "resend_unknown"),
    "urgent": (_("Send urgent campaigns"), "send_urgent"),
    "paid": (_("Send paid campaigns"), "send_paid"),
    "approve": (
        _("Approve and reject, in the name of the key's maker"),
        "view_campaign approve_campaign",
    ),
    "bypass": (_("Send without approval in an emergency"), "bypass_approval"),
}


def grantable(actor: Actor) -> list[str]:
    """Nobody can give a key a right that they lack."""
    return [scope for scope in SCOPES if all(actor.may(_label(p)) for p in _permissions([scope]))]


def scopes_of(key: ApiKey) -> list[str]:
    held = {permission.codename for permission in key.permissions.all()}
    return [str(label) for label, names in SCOPES.values() if held >= set(names.split())]


@transaction.atomic
def create(name: str, bots: Iterable[Bot], scopes: list[str], actor: Actor) -> tuple[ApiKey, str]:
    """Also returns the secret, which is stored nowhere."""
    key, permissions = ApiKey(name=name, created_by=actor.user), _permissions(scopes)
    for bot in bots:
        for permission in ("broadcasts.add_apikey", *map(_label, permissions)):
            actor.require(permission, bot)
    secret = key.new_secret()
    key.save()
    key.bots.set(bots)
    key.permissions.set(permissions)
    actor.audit(AuditEntry.Action.ROLE, None, key, ", ".join(scopes_of(key)))
    return key, secret


@transaction.atomic
def revoke(key: ApiKey, actor: Actor) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=clock.now()):
        actor.audit(AuditEntry.Action.ROLE, None, key, str(_("Revoked")))


def _permissions(scopes: list[str]) -> list[Permission]:
    names = [name for scope in scopes for name in SCOPES[scope][1].split()]
    return list(Permission.objects.filter(codename__in=names).select_related("content_type"))


def _label(permission: Permission) -> str:
    return f"{permission.content_type.app_label}.{permission.codename}"
