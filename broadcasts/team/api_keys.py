"""Makes, limits and revokes the keys of the HTTP API."""

from collections.abc import Iterable

from django.contrib.auth.models import Permission
from django.db import transaction

from broadcasts.models import ApiKey, AuditEntry
from broadcasts.team import changes
from broadcasts.team.actors import Actor
from subscribers import clock, phrases
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext_lazy as _

# What a key can be allowed, each with the permissions that it stands for. A key stores the
# permissions, so one that is added to a scope reaches existing keys only through a migration.
SCOPES = {
    "read": (_("Read campaigns and reports"), "view_campaign view_run view_delivery view_schedule"),
    "audience": (
        _("Read, add and change subscribers"),
        "view_subscriber add_subscriber change_subscriber view_tag view_signuplink",
    ),
    "tags": (
        _("Manage tags and sign-up links"),
        "view_tag add_tag change_tag delete_tag "
        "view_signuplink add_signuplink change_signuplink delete_signuplink",
    ),
    "segments": (
        _("Read, count and manage segments"),
        "view_segment add_segment change_segment delete_segment",
    ),
    "attributes": (
        _("List, add, rename and delete attributes"),
        "view_attribute add_attribute change_attribute delete_attribute",
    ),
    "admit": (_("Accept, decline and ban people"), "admit_subscriber ban_subscriber"),
    "erase": (_("Erase subscribers"), "erase_subscriber"),
    "write": (_("Write campaigns"), "view_campaign add_campaign change_campaign"),
    "templates": (_("Replace and delete templates"), "delete_campaign"),
    "lists": (_("Read the rows of lists"), "view_listrow"),
    "send": (_("Send and schedule campaigns"), "send_campaign add_schedule"),
    "schedules": (
        _("Change, pause and delete schedules"),
        "view_schedule change_schedule delete_schedule",
    ),
    "hooks": (_("Make, read and delete incoming webhooks"), "view_hook change_hook"),
    "message": (_("Send messages to one person"), "send_direct"),
    "service": (_("Send service messages"), "send_service view_service"),
    "events": (_("Record and read events"), "add_event view_event"),
    "inbox": (_("Read what people write"), "view_conversation"),
    "automate": (
        _("Read, make and change automations"),
        "view_automation view_enrolment add_automation change_automation delete_automation",
    ),
    "control": (_("Pause, resume, cancel and retry runs"), "control_run"),
    "amend": (_("Correct and recall messages"), "correct_run recall_run"),
    "resend": (_("Resend unknown deliveries"), "resend_unknown"),
    "urgent": (_("Send urgent campaigns"), "send_urgent"),
    "paid": (_("Send paid campaigns"), "send_paid"),
    "approve": (
        _("Approve and reject, in the name of the key's maker"),
        "view_campaign approve_campaign",
    ),
    "relay": (_("Relay the bot's updates"), "relay_update"),
    "webhooks": (
        _("Manage outgoing webhooks and read their log"),
        "view_webhook add_webhook change_webhook delete_webhook view_webhookcall",
    ),
    "bypass": (_("Send without approval in an emergency"), "bypass_approval"),
}


def grantable(actor: Actor) -> list[str]:
    """Nobody can give a key a right that they lack."""
    return [scope for scope in SCOPES if all(actor.may(_label(p)) for p in _permissions([scope]))]


def scopes_of(key: ApiKey) -> list[str]:
    """A key has a part of a scope if that has since grown beyond what its maker may do."""
    scopes = {str(label): set(names.split()) for label, names in SCOPES.values()}
    whole = [label for label, names in scopes.items() if names <= key.codenames]
    rest, parts = key.codenames.difference(*map(scopes.__getitem__, whole)), []
    for label, names in scopes.items():
        if rest & names:
            parts.append(str(_("%s (in part)") % label))
            rest -= names
    return whole + parts


def right_for(permission: str) -> str | None:
    """The words on a key's page for what gives this permission."""
    codename = permission.partition(".")[2]
    return next((str(label) for label, names in SCOPES.values() if codename in names.split()), None)


@transaction.atomic
def create(
    name: str,
    bots: Iterable[Bot],
    scopes: list[str],
    actor: Actor,
    requests_per_minute: int = ApiKey.USUAL_LIMIT,
) -> tuple[ApiKey, str]:
    """Returns the key and its secret, which is stored nowhere."""
    if not 0 < len(name) <= ApiKey.NAME_LENGTH:
        raise Refusal(_("A key needs a name of up to %d characters.") % ApiKey.NAME_LENGTH)
    _check_limit(requests_per_minute)
    key = ApiKey(name=name, created_by=actor.user, requests_per_minute=requests_per_minute)
    permissions = _permissions(scopes)
    for bot in bots:
        for permission in ("broadcasts.add_apikey", *map(_label, permissions)):
            actor.require(permission, bot)
    secret = key.new_secret()
    key.save()
    key.bots.set(bots)
    key.permissions.set(permissions)
    limit = changes.assigned({"requests_per_minute": requests_per_minute}, ApiKey)
    actor.audit(
        AuditEntry.Action.ROLE, None, key, phrases.join("\n", [", ".join(scopes_of(key)), limit])
    )
    return key, secret


@transaction.atomic
def set_limit(key: ApiKey, requests_per_minute: int, actor: Actor) -> None:
    _check_limit(requests_per_minute)
    for bot in key.bots.all():
        actor.require("broadcasts.change_apikey", bot)
    limit = {"requests_per_minute": requests_per_minute}
    if ApiKey.objects.filter(pk=key.pk).exclude(**limit).update(**limit):
        actor.audit(AuditEntry.Action.ROLE, None, key, changes.assigned(limit, ApiKey))


@transaction.atomic
def revoke(key: ApiKey, actor: Actor) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=clock.now()):
        actor.audit(AuditEntry.Action.ROLE, None, key, str(_("Revoked")))


def _check_limit(requests_per_minute: int) -> None:
    if not 0 < requests_per_minute <= ApiKey.HIGHEST_LIMIT:
        raise Refusal(_("The limit must be from 1 to 1,000,000 requests per minute."))


def _permissions(scopes: list[str]) -> list[Permission]:
    names = [name for scope in scopes for name in SCOPES[scope][1].split()]
    return list(Permission.objects.filter(codename__in=names).select_related("content_type"))


def _label(permission: Permission) -> str:
    return f"{permission.content_type.app_label}.{permission.codename}"
