"""What a session has shown about its user, and which pages that opens.

It is the session that counts, and not the account. Otherwise whoever had logged in with a stolen
password would get in as soon as its owner set up a second factor.
"""

import time
from collections.abc import Callable

from allauth.mfa import signals
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.models import User
from django.dispatch import Signal, receiver
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse

from broadcasts.admin.frame import kept_work
from broadcasts.admin.frame.pages import Response, actor_of, user_of
from broadcasts.models import AuditEntry
from broadcasts.team import passwords, second_factors
from subscribers import phrases
from subscribers.phrases import gettext as _

_RECENT_SECONDS = 30 * 60
_LOGGED_IN_AT, _SECOND_FACTOR_OF, _BY_PROVIDER = "logged_in_at", "second_factor_of", "by_provider"


def middleware(respond: Callable[[HttpRequest], Response]) -> Callable[[HttpRequest], Response]:
    def guarded(request: HttpRequest) -> Response:
        # No route outside the admin takes a session.
        if not request.path.startswith(reverse("admin:index")) or request.user.is_anonymous:
            return respond(request)
        first_step = _first_step(request)
        if _has_skipped_second_factor(request) or (first_step and not is_recent(request)):
            auth.logout(request)
            is_logging_in = request.path.startswith(reverse("admin:login"))
            return respond(request) if is_logging_in else kept_work.to_login(request)
        if first_step:
            open_pages = tuple(map(reverse, ["admin:login", "admin:logout", first_step]))
            if not request.path.startswith(open_pages):
                return redirect(first_step)
        return respond(request)

    return guarded


def _first_step(request: HttpRequest) -> str:
    """The page to which they are confined until they have done what it asks."""
    if passwords.is_printed(user_of(request)):
        return "new_password"
    return "mfa_index" if must_set_up(request) else ""


def must_set_up(request: HttpRequest) -> bool:
    if not settings.TELECAST_REQUIRE_SECOND_FACTOR:
        return False
    if settings.TELECAST_OIDC_HAS_SECOND_FACTOR and request.session.get(_BY_PROVIDER):
        return False
    return not second_factors.has_any(user_of(request))


def is_recent(request: HttpRequest) -> bool:
    """Whether the login is recent, so that an unattended desk is not enough to change it."""
    return time.time() - request.session.get(_LOGGED_IN_AT, 0) < _RECENT_SECONDS


def note_provider(request: HttpRequest) -> None:
    request.session[_BY_PROVIDER] = True


def _has_skipped_second_factor(request: HttpRequest) -> bool:
    user = user_of(request)
    return request.session.get(_SECOND_FACTOR_OF) != user.pk and second_factors.has_any(user)


@receiver(auth.user_logged_in)
def _note_login(request: HttpRequest, **kwargs: object) -> None:
    request.session[_LOGGED_IN_AT] = time.time()


@receiver([signals.authenticator_used, signals.authenticator_added])
def _note_second_factor(request: HttpRequest, user: User, **kwargs: object) -> None:
    request.session[_SECOND_FACTOR_OF] = user.pk


@receiver([signals.authenticator_added, signals.authenticator_removed, signals.authenticator_reset])
def _record(
    signal: Signal, request: HttpRequest, authenticator: Authenticator, **kwargs: object
) -> None:
    what_happened = {
        signals.authenticator_added: _("Set up"),
        signals.authenticator_removed: _("Removed"),
        signals.authenticator_reset: _("Replaced"),
    }
    detail = phrases.join(": ", [second_factors.NAMES[authenticator.type], what_happened[signal]])
    actor_of(request).audit(AuditEntry.Action.ROLE, None, user_of(request), detail)
    if authenticator.type != Authenticator.Type.RECOVERY_CODES:
        messages.success(request, detail)
