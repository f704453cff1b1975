"""Stops the guessing of passwords and codes, without letting a stranger keep staff out.

django-axes counts wrong passwords by name and address. Wrong codes count by account alone, since
only someone who has the password gets to try one.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from math import ceil

from axes.handlers.database import AxesDatabaseHandler
from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from broadcasts.models import AuditEntry, WrongCode
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

# Bounds a guesser who has many addresses, or who is behind a proxy that passes forged ones on.
MOST_FROM_ALL_ADDRESSES = 50

_Tries = Iterable[tuple[datetime, int]]  # when the last was made, and how many there were


@dataclass(frozen=True)
class Lockout:
    until: datetime
    address: str | None = None  # without one, it holds everywhere
    is_for_codes: bool = False

    @property
    def minutes_left(self) -> int:
        return max(1, ceil((self.until - timezone.now()).total_seconds() / 60))


class Handler(AxesDatabaseHandler):
    def is_locked(self, request: HttpRequest, credentials: dict[str, str] | None = None) -> bool:
        return on_password(get_client_username(request, credentials), request) is not None


def address_of(request: HttpRequest) -> str | None:
    """The visitor's. Each proxy adds to the end of the header, and the rest can be forged."""
    address = _parsed(request.META.get("REMOTE_ADDR", ""))
    is_proxy = address is None or not address.is_global  # a Unix socket has no address
    if is_proxy and (count := settings.TELECAST_PROXY_COUNT):
        named = request.headers.get("X-Forwarded-For", "").split(",")
        address = _parsed(named[-count:][0]) or address
    if isinstance(address, IPv6Address):  # one visitor has a whole network of these
        return str(ip_network((int(address), 64), strict=False).network_address)
    return str(address) if address else None


def recent_passwords() -> QuerySet[AccessAttempt]:
    return AccessAttempt.objects.filter(attempt_time__gt=_start_of_window())


def recent_codes() -> QuerySet[WrongCode]:
    return WrongCode.objects.filter(at__gt=_start_of_window())


def of(user: User) -> list[Lockout]:
    return [*_on_passwords(user.username), *filter(None, [_on_codes(user)])]


def on_password(username: str, request: HttpRequest) -> Lockout | None:
    """What keeps this visitor from trying a password for this name."""
    here = [each for each in _on_passwords(username) if each.address in (None, address_of(request))]
    return max(here, key=lambda lockout: lockout.until, default=None)


@transaction.atomic
def count_code(user: User) -> None:
    """Call it before a code is checked, so that many tries at one moment all count."""
    User.objects.select_for_update(no_key=True).filter(pk=user.pk).first()
    if lockout := _on_codes(user):
        words = _(
            "There were too many wrong codes. Try again in %d min, or ask a superuser to lift "
            "the lockout."
        )
        raise Refusal(words % lockout.minutes_left)
    user.wrong_codes.create(at=timezone.now())


def forget_codes(user: User) -> None:
    user.wrong_codes.all().delete()


def forget_passwords(user: User) -> None:
    AccessAttempt.objects.filter(username=user.username).delete()


@transaction.atomic
def lift(user: User, actor: Actor) -> None:
    if of(user):
        actor.audit(AuditEntry.Action.ROLE, None, user, _("Lifted a lockout"))
    forget_passwords(user)
    forget_codes(user)


def _on_passwords(username: str) -> list[Lockout]:
    by_address = defaultdict(list)
    for row in recent_passwords().filter(username=username):
        by_address[row.ip_address].append((row.attempt_time, row.failures_since_start))
    found = []
    for address, tries in by_address.items():
        if until := _locked_until(tries, settings.AXES_FAILURE_LIMIT):
            found.append(Lockout(until, address))
    everywhere = [each for tries in by_address.values() for each in tries]
    if until := _locked_until(everywhere, MOST_FROM_ALL_ADDRESSES):
        found.append(Lockout(until))
    return found


def _on_codes(user: User) -> Lockout | None:
    tries = [(row.at, 1) for row in recent_codes().filter(user=user)]
    until = _locked_until(tries, settings.AXES_FAILURE_LIMIT)
    return Lockout(until, is_for_codes=True) if until else None


def _locked_until(tries: _Tries, limit: int) -> datetime | None:
    """A lockout lasts until so many tries have grown old that the rest are under the limit."""
    total = 0
    for at, count in sorted(tries, reverse=True):
        total += count
        if total >= limit:
            return at + settings.AXES_COOLOFF_TIME
    return None


def _start_of_window() -> datetime:
    return timezone.now() - settings.AXES_COOLOFF_TIME  # by the clock with which axes stamps rows


def _parsed(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
