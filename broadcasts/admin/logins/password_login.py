"""The first step of a login: a password, or the link that sets one."""

from allauth.account.utils import get_next_redirect_url, perform_login
from axes.helpers import get_client_username
from django.conf import settings
from django.contrib import admin, auth
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from broadcasts.admin.frame.pages import Response, actor_of, user_of
from broadcasts.admin.logins import frame
from broadcasts.team import lockouts, login_links, passwords
from subscribers.errors import Refusal


class LoginForm(AdminAuthenticationForm):
    error_messages = {
        **AdminAuthenticationForm.error_messages,
        "invalid_login": _("The username or the password is wrong. Capitals count in both."),
    }


class NewPasswordForm(SetPasswordForm):
    def __init__(self, request: HttpRequest, user: User) -> None:
        super().__init__(user, request.POST if request.method == "POST" else None, label_suffix="")
        self.fields["new_password1"].help_text = _("At least 8 characters, and not a common one.")
        self.fields["new_password2"].help_text = ""

    def clean_new_password1(self) -> str:
        password: str = self.cleaned_data["new_password1"]
        if passwords.is_printed(self.user) and self.user.check_password(password):
            raise ValidationError(_("That is the one that was printed. Choose another."))
        return password


@never_cache
@sensitive_post_parameters()
def log_in(request: HttpRequest) -> Response:
    onward = get_next_redirect_url(request) or ""
    is_posted = request.method == "POST"
    if not is_posted and admin.site.has_permission(request):
        return redirect(onward if onward.startswith("/") else "admin:index")
    form = LoginForm(request, request.POST if is_posted else None, label_suffix="")
    if form.is_valid():
        return go_on_as(request, form.get_user(), onward)
    return frame.show(request, "login", _("Log in"), form=form, next=onward)


def go_on_as(request: HttpRequest, user: User, onward: str = "", **login: object) -> Response:
    """Asks for their second factor if they have one, and only then logs them in."""
    if request.user.is_authenticated:
        auth.logout(request)
    return perform_login(request, user, redirect_url=onward or None, **login)


@require_POST
def again(request: HttpRequest) -> Response:
    auth.logout(request)
    return redirect_to_login(get_next_redirect_url(request) or reverse("mfa_index"))


def locked_out(request: HttpRequest, response: Response, credentials: dict[str, str]) -> Response:
    lockout = lockouts.on_password(get_client_username(request, credentials), request)
    context = frame.context(request, _("Locked out")) | {"lockout": lockout}
    return render(request, settings.AXES_LOCKOUT_TEMPLATE, context, status=429)


@never_cache
@sensitive_post_parameters()
def by_link(request: HttpRequest, token: str) -> Response:
    """Opening it spends nothing, because a messenger fetches a link to show its preview."""
    if not (link := login_links.find(token)):
        return _spent(request)
    form = NewPasswordForm(request, link.user)
    if form.is_valid():
        try:
            user = login_links.set_password(link, form.cleaned_data["new_password1"])
        except Refusal:
            return _spent(request)
        return go_on_as(request, user)
    is_invitation = login_links.is_invitation(link.user)
    title = _("Welcome to Telecast") if is_invitation else _("Choose a new password")
    shown = {"form": form, "person": link.user, "invitation": token if is_invitation else ""}
    return frame.show(request, "link", title, **shown)


@admin.site.admin_view
@sensitive_post_parameters()
def replace_printed(request: HttpRequest) -> Response:
    if not passwords.is_printed(user := user_of(request)):
        return redirect("admin:index")
    form = NewPasswordForm(request, user)
    if not form.is_valid():
        return frame.show(request, "new_password", _("Choose a new password"), form=form)
    with passwords.changed_by(actor_of(request)):
        form.save()
    auth.update_session_auth_hash(request, user)
    return redirect("admin:index")


def _spent(request: HttpRequest) -> Response:
    response = frame.show(request, "spent", _("The link no longer works"), why=login_links.SPENT)
    response.status_code = 410
    return response
