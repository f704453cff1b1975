"""The access that has been taken away since a backup, and that a restore must not give back."""

import secrets
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.utils.translation import gettext as _
from pydantic import BaseModel

from broadcasts.maintenance.backups import any_version
from broadcasts.models import (
    ApiKey,
    AuditEntry,
    BotLimit,
    Hook,
    LoginLink,
    PrintedPassword,
    StaffChat,
)
from broadcasts.team import accounts, api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot, SignUpLink


class Account(NamedTuple):
    joined_at: datetime  # which tells it from another account that was given the same id
    is_active: bool
    is_superuser: bool
    password: str
    is_printed: bool
    roles: list[str]
    rights: list[str]
    bots: list[int] | None  # their Telegram ids, or None for all
    chats: list[int]


class Link(NamedTuple):
    bot: int
    code: str
    revoked_at: datetime | None = None
    used_at: datetime | None = None


class Access(BaseModel):
    audited_at: set[datetime] = set()  # from the last entry before the backup on
    revoked_keys: list[str] = []
    accounts: dict[int, Account] = {}
    links: list[Link] = []
    hooks: list[str] = []


def read(since: datetime) -> Access:
    times = AuditEntry.objects.order_by("-pk").values_list("at", flat=True)
    ends = [name for name in Link._fields[2:] if name in any_version.fields(SignUpLink)]
    links = SignUpLink.objects.values_list("bot__telegram_id", "code", *ends)
    revoked, hooks = ApiKey.objects.exclude(revoked_at=None), Hook.objects.all()
    return Access(
        audited_at={*times.filter(at__gte=since), *times.filter(at__lt=since)[:1]},
        revoked_keys=list(revoked.values_list("digest", flat=True)),
        accounts={user.pk: _account(user) for user in User.objects.all()},
        links=[Link(*row) for row in links],
        hooks=list(hooks.values_list("digest", flat=True)) if any_version.fields(Hook) else [],
    )


def apply(access: Access) -> list[str]:
    """Returns what to tell the operator. Call it before anything else adds to the audit log."""
    # What the replaced database lacks has been deleted only if it went on from this very backup.
    last = AuditEntry.objects.order_by("pk").last()
    is_later = last is not None and last.at in access.audited_at
    # Any of these may have been used or ended since.
    Session.objects.all().delete()
    LoginLink.objects.all().delete()
    said = [*_close_accounts(access, is_later), *_close_links(access, is_later)]
    for key in ApiKey.objects.filter(digest__in=access.revoked_keys, revoked_at=None):
        api_keys.revoke(key, OPERATOR)
        said.append(_("The API key “%s” stays revoked.") % key)
    for hook in Hook.objects.exclude(digest__in=access.hooks) if is_later else ():
        Hook.objects.filter(pk=hook.pk).update(digest=secrets.token_hex(32))
        said.append(_("The incoming webhook of “%s” needs a new address.") % hook)
    return said


def _account(user: User) -> Account:
    limit = BotLimit.objects.filter(user=user).first()
    chats = StaffChat.objects.filter(user=user).values_list("chat_id", flat=True)
    printed = PrintedPassword.objects.filter(user=user)
    return Account(
        joined_at=user.date_joined,
        is_active=user.is_active and user.is_staff,
        is_superuser=user.is_superuser,
        password=user.password,
        is_printed=bool(any_version.fields(PrintedPassword)) and printed.exists(),
        roles=list(user.groups.values_list("name", flat=True)),
        rights=list(user.user_permissions.values_list("codename", flat=True)),
        bots=list(limit.bots.values_list("telegram_id", flat=True)) if limit else None,
        chats=list(filter(None, chats)),
    )


def _close_accounts(access: Access, is_later: bool) -> Iterator[str]:
    """A deleted account comes back deactivated, since deleting it may have been the mistake."""
    for user in User.objects.filter(is_active=True, is_staff=True):
        account = access.accounts.get(user.pk)
        if account and account.joined_at != user.date_joined:
            account = None
        if account and is_later:
            _update(user, account)
        if not account.is_active if account else is_later:
            User.objects.filter(pk=user.pk).update(is_active=False)
            yield _("The account “%s” is deactivated.") % user


def _update(user: User, account: Account) -> None:
    row = User.objects.filter(pk=user.pk)
    row.update(password=account.password, is_superuser=account.is_superuser)
    PrintedPassword.objects.filter(user=user).delete()
    if account.is_printed:
        PrintedPassword.objects.create(user=user)
    user.groups.set(Group.objects.filter(name__in=account.roles))
    user.user_permissions.remove(*user.user_permissions.exclude(codename__in=account.rights))
    bots = None if account.bots is None else Bot.objects.filter(telegram_id__in=account.bots)
    accounts.limit_to(user, bots)
    StaffChat.objects.filter(user=user).exclude(chat_id__in=account.chats).delete()


def _close_links(access: Access, is_later: bool) -> Iterator[str]:
    known = {(link.bot, link.code): link for link in access.links}
    for link in SignUpLink.objects.filter(revoked_at=None, used_at=None).select_related("bot"):
        if later := known.get((link.bot.telegram_id, link.code)):
            link.revoked_at, link.used_at = later.revoked_at, later.used_at
        elif is_later and link.bot.joining != Bot.Joining.OPEN:  # where a link lets people in
            link.revoked_at = clock.now()
        if link.revoked_at or link.used_at:
            link.save(update_fields=["revoked_at", "used_at"])
        if link.revoked_at:
            yield _("The sign-up link “%s” stays revoked.") % link
