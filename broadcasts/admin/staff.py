"""The accounts of staff: inviting them, what they may do, and helping them back in."""

from collections.abc import Callable, Iterator
from typing import Protocol, cast

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold import forms as unfold_forms

from broadcasts.admin.forms.staff import LeavingForm, PersonForm, StaffFilter
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.for_superusers import SUPERUSER, SuperusersAdmin
from broadcasts.admin.frame.pages import Response, Tool, actor_of, confirm, page, posted, show
from broadcasts.admin.logins import gate  # noqa: F401  It listens for logins.
from broadcasts.models import LoginLink
from broadcasts.runtime.admin_urls import address
from broadcasts.team import accounts, lockouts, login_links, passwords, second_factors
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.labels import Label


def _change_own_password(request: HttpRequest, extra_context: None = None) -> Response:
    with passwords.changed_by(actor_of(request)):
        return _stock_password_change(request, extra_context)


_stock_password_change = admin.site.password_change
admin.site.password_change = _change_own_password  # type: ignore[assignment]
# The library's pages would show secrets, and link accounts by hand.
admin.site.unregister([User, Authenticator, EmailAddress, SocialAccount, SocialApp, SocialToken])


class _Annotated(Protocol):
    is_linked: bool
    has_failed: bool


@admin.register(User)
class UserAdmin(SuperusersAdmin, auth_admin.UserAdmin):  # type: ignore[misc]
    form = PersonForm
    filter_form = StaffFilter
    change_password_form = unfold_forms.AdminPasswordChangeForm
    edit_template = "person"
    add_label = _("Invite someone")
    list_display = ["person", "roles", "bots", "second_factor", "state", "last_login"]
    ordering = ["-is_active", "username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        tried_passwords = lockouts.recent_passwords().filter(username=OuterRef("username"))
        tried_codes = lockouts.recent_codes().filter(user=OuterRef("pk"))
        people = User.objects.annotate(
            is_linked=Exists(accounts.identities().filter(user=OuterRef("pk"))),
            has_failed=Exists(tried_passwords) | Exists(tried_codes),
        )
        return people.prefetch_related("groups", "bot_limit__bots", "authenticator_set")

    def user_change_password(
        self, request: HttpRequest, id: str, form_url: str = ""
    ) -> HttpResponse:
        is_removal = request.POST.get("usable_password") == "false"
        if is_removal and (user := self.get_object(request, id)):
            return redirect(address(user, "remove_password"))  # which keeps the last superuser
        with passwords.changed_by(actor_of(request)):
            return super().user_change_password(request, id, form_url)

    @admin.display(description=_("Username"), ordering="username")
    def person(self, user: User) -> str:
        return f"{user} ({user.get_full_name()})" if user.get_full_name() else str(user)

    @admin.display(description=_("Role"))
    def roles(self, user: User) -> str | None:
        if user.is_superuser:
            return str(_("Superuser"))
        return ", ".join(map(str, user.groups.all())) or None

    @admin.display(description=_("Bots"))
    def bots(self, user: User) -> str:
        return accounts.bots_in_words(user)

    @admin.display(description=_("Second factor"))
    def second_factor(self, user: User) -> str:
        return second_factors.in_words(user) or str(_("Not set up"))

    @admin.display(description=_("State"))
    def state(self, user: User) -> str:
        if not (user.is_active and user.is_staff):
            return badge("", _("Deactivated"))
        if cast(_Annotated, user).has_failed and lockouts.of(user):
            return badge("failed", _("Locked out"))
        if cast(_Annotated, user).is_linked:
            return badge("active", _("Single sign-on"))
        if user.has_usable_password():
            return badge("active", _("Active"))
        return badge("waiting", _("Invited"))

    def add(self, request: HttpRequest) -> Response:
        form = PersonForm(actor=actor_of(request), **posted(request))

        @transaction.atomic
        def perform() -> Response:
            form.instance.set_unusable_password()
            self.save_model(request, form.instance, form, False)
            return self._hand_over(request, form.instance)

        return confirm(request, User, perform, form, "person", title=self.add_label, may_edit=True)

    def store(self, request: HttpRequest, form: PersonForm) -> None:
        self.save_model(request, form.instance, form, True)
        messages.success(request, _("Saved."))

    def save_model(self, request: HttpRequest, user: User, form: PersonForm, change: bool) -> None:
        with accounts.editing(user, actor_of(request)):
            if change:
                self.require_unchanged(request, user)
                user.refresh_from_db(fields=["password", "is_active", "last_login"])
            user.is_staff = True
            form.save()
            has_all = form.cleaned_data["all_bots"]
            accounts.limit_to(user, None if has_all else form.cleaned_data["bots"])

    def after_saving(self, request: HttpRequest, user: User) -> str:
        has_stepped_down = user == request.user and not user.is_superuser
        return "admin:index" if has_stepped_down else address(user)

    def context(self, request: HttpRequest, user: User) -> dict[str, object]:
        return {
            "state": self.state(user),
            "lockouts": lockouts.of(user),
            "second_factor": second_factors.in_words(user),
            "identity": accounts.identities().filter(user=user).first(),
            "provider": settings.TELECAST_OIDC_ISSUER and settings.TELECAST_OIDC_NAME,
            "link": LoginLink.objects.filter(user=user, expires_at__gt=clock.now()).first(),
            "keys": accounts.keys_of(user),
        }

    def tools(self, request: HttpRequest, user: User) -> Iterator[Tool]:
        if not (user.is_active and user.is_staff):
            yield Tool(_("Activate"), address(user, "activate"), SUPERUSER, posts=True)
            return
        yield Tool(f"{_link_title(user)}…", address(user, "link"), SUPERUSER)
        if user != request.user:
            yield Tool(_("Deactivate…"), address(user, "deactivate"), SUPERUSER)

    def check_deletable(self, user: User) -> None:
        accounts.require_another_superuser(user)

    @page(SUPERUSER)
    def link(self, request: HttpRequest, user: User) -> Response:
        text = _(
            "You get a link to hand over, with which “%s” chooses a password. It works once, "
            "and an earlier link stops working."
        )
        ending = _("Their password stops working at once, and they are logged out everywhere.")
        return confirm(
            request,
            user,
            lambda: self._hand_over(request, user),
            title=_link_title(user),
            text=text % user,
            warning="" if login_links.is_invitation(user) else ending,
            button=_("Make a link"),
        )

    @page(SUPERUSER, post_only=True)
    def withdraw_link(self, request: HttpRequest, user: User) -> Response:
        return _do(login_links.withdraw, request, user)

    @page(SUPERUSER, post_only=True)
    def lift_lockout(self, request: HttpRequest, user: User) -> Response:
        return _do(lockouts.lift, request, user)

    @page(SUPERUSER, post_only=True)
    def activate(self, request: HttpRequest, user: User) -> Response:
        return _do(accounts.activate, request, user)

    @page(SUPERUSER)
    def reset_second_factor(self, request: HttpRequest, user: User) -> Response:
        text = _(
            "Their authenticator app, passkeys and recovery codes stop working, and they are "
            "logged out. Make sure that it is really they who ask."
        )
        title = _("Reset the second factor of “%s”?")
        return _ask(second_factors.reset, request, user, title, text, _("Reset it"))

    @page(SUPERUSER)
    def remove_password(self, request: HttpRequest, user: User) -> Response:
        text = _("They are logged out, and can then log in only by single sign-on.")
        title = _("Remove the password of “%s”?")
        return _ask(accounts.remove_password, request, user, title, text, _("Remove"))

    @page(SUPERUSER)
    def unlink(self, request: HttpRequest, user: User) -> Response:
        text = _(
            "They are logged out, and single sign-on no longer leads to this account. To keep "
            "someone out, deactivate them instead."
        )
        title = _("Unlink “%s” from single sign-on?")
        return _ask(accounts.unlink, request, user, title, text, _("Unlink"))

    @page(SUPERUSER)
    def deactivate(self, request: HttpRequest, user: User) -> Response:
        form = _leaving_form(request, user)

        def perform() -> Response:
            accounts.deactivate(user, form.cleaned_data.get("revoke", []), actor_of(request))
            return redirect(address(user))

        text = _("They are logged out, and cannot log in until you activate them again.")
        title = _("Deactivate “%s”?") % user
        return confirm(request, user, perform, form, title=title, text=text, button=_("Deactivate"))

    def delete(self, request: HttpRequest, user: User) -> Response:
        form = _leaving_form(request, user)

        def perform() -> Response:
            accounts.delete(user, form.cleaned_data.get("revoke", []), actor_of(request))
            messages.success(request, _("Deleted."))
            return redirect(address(User))

        text = _("Their campaigns and schedules stay, and so does their name in the audit log.")
        if cast(_Annotated, user).is_linked:
            text = _(
                "Their groups at the provider can give them a new account. To keep someone out, "
                "deactivate them instead."
            )
        words = {"title": _("Delete “%s”?") % user, "warning": _("This cannot be undone.")}
        return confirm(request, user, perform, form, text=text, button=_("Delete"), **words)

    def _hand_over(self, request: HttpRequest, user: User) -> Response:
        path = login_links.make(user, actor_of(request))
        link = request.build_absolute_uri(settings.PUBLIC_URL + path)
        until = LoginLink.objects.get(user=user).expires_at
        response = show(request, "login_link", user, link=link, until=until)
        response["Content-Location"] = address(user)  # where a reload leads
        return response


_Verb = Callable[[User, Actor], None]


def _link_title(user: User) -> Label:
    return _("Invite again") if login_links.is_invitation(user) else _("Reset the password")


def _leaving_form(request: HttpRequest, user: User) -> LeavingForm:
    accounts.require_another_superuser(user)
    if user == request.user:
        raise Refusal(_("This is your own account. Ask another superuser to do it."))
    return LeavingForm(user, **posted(request))


def _do(verb: _Verb, request: HttpRequest, user: User) -> Response:
    verb(user, actor_of(request))
    messages.success(request, _("Done."))
    return redirect(address(user))


def _ask(
    verb: _Verb, request: HttpRequest, user: User, title: Label, text: Label, button: Label
) -> Response:
    words = {"title": title % user, "text": text, "button": button}
    return confirm(request, user, lambda: _do(verb, request, user), **words)
