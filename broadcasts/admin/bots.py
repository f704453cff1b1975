from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.db.models import Max
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from broadcasts.admin import admission, starting_points
from broadcasts.admin.forms.bots import (
    BotForm,
    ChatIdForm,
    CodeForm,
    NewBotForm,
    TokenForm,
    UpdatesForm,
)
from broadcasts.admin.frame import own_zone, stale
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import FilterForm
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    confirm,
    ids_in_query,
    page,
    posted,
    show,
    user_of,
)
from broadcasts.bot import staff_chats, telegram_setup, zone_changes
from broadcasts.bot.admission_decisions import BAN
from broadcasts.models import Conversation, Update
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import timing
from subscribers.errors import Refusal
from subscribers.models import Bot, SignUpLink

_CHANGE = "subscribers.change_bot"
_WRITE = "broadcasts.change_campaign"
_READ = "broadcasts.view_campaign"
# For tests, the inbox's notices and the weekly summary.
_LINK_CHAT = (_WRITE, "broadcasts.change_conversation", "broadcasts.view_run")


class BotFilter(FilterForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["bot"]


@admin.register(Bot)
class BotAdmin(EditableAdmin):
    bot_path = "pk"
    form = BotForm
    filter_form = BotFilter
    edit_template = "bot"
    can_delete = False
    list_display = ["__str__", "name", "health", "updates", "rate"]
    when_empty = _("Make a bot with @BotFather in Telegram, and add its token here.")

    @admin.display(description=_("Token"))
    def health(self, bot: Bot) -> str:
        return (
            badge("failed", _("Revoked")) if bot.token_revoked else badge("active", _("Accepted"))
        )

    def tools(self, request: HttpRequest, bot: Bot) -> Iterator[Tool]:
        yield Tool(_("Updates: %s") % bot.get_updates_display(), address(bot, "listen"), _CHANGE)
        if held := next(filter(request.user.has_perm, _LINK_CHAT), None):
            yield Tool(_("Link my chat"), address(bot, "link_chat"), held)
        yield Tool(_("Defaults for new campaigns"), address(bot, "defaults"), _WRITE)
        yield Tool(_("Templates"), address(bot, "templates"), _READ)
        yield Tool(_("Bans"), address(bot, "bans"), BAN)
        yield Tool(_("Replace the token"), address(bot, "token"), _CHANGE, bot.token_revoked)

    def context(self, request: HttpRequest, bot: Bot) -> dict[str, object]:
        if bot.updates != Bot.Updates.RELAY:
            return {}
        relayed = Update.objects.filter(bot=bot, is_relayed=True)
        return relayed.aggregate(last_relayed_at=Max("received_at"))

    def store(self, request: HttpRequest, form: BotForm) -> None:
        super().store(request, form)
        if "time_zone" in form.changed_data:
            zone_changes.reconsider(form.instance)
        elif {"quiet_from", "quiet_until"} & set(form.changed_data):
            timing.reconsider_waiting(form.instance)
        if "joining" in form.changed_data and form.instance.joining == Bot.Joining.INVITATION:
            links = form.instance.links.all()
            if working := [link.code for link in links if link.state == SignUpLink.State.OPEN]:
                words = _("These sign-up links let people in. Revoke any that are public: %s")
                messages.warning(request, words % Truncator(", ".join(working)).chars(500))

    @method_decorator(sensitive_post_parameters())
    def add(self, request: HttpRequest) -> Response:
        form = NewBotForm(initial={"time_zone": own_zone.of_browser(request)}, **posted(request))

        def perform() -> Response:
            identity = form.cleaned_data["token"]
            if Bot.objects.filter(telegram_id=identity["telegram_id"]).exists():
                raise Refusal(_("That bot is here already. Its page can replace its token."))
            zone = form.cleaned_data["time_zone"]
            bot = telegram_setup.save_token(identity, actor_of(request), time_zone=zone)
            messages.success(request, _("%s is added. Next, give it an audience.") % bot)
            return redirect("admin:index")

        return confirm(request, Bot, perform, form, title=_("Add a bot"), button=_("Add"))

    @page(_CHANGE)
    @method_decorator(sensitive_post_parameters())
    def token(self, request: HttpRequest, bot: Bot) -> Response:
        form = TokenForm(**posted(request))

        def perform() -> Response:
            if form.cleaned_data["token"]["telegram_id"] != bot.telegram_id:
                raise Refusal(_("That token belongs to another bot."))
            telegram_setup.save_token(form.cleaned_data["token"], actor_of(request))
            messages.success(request, _("Saved."))
            return redirect(address(bot))

        return confirm(request, bot, perform, form, title=_("Replace the token"), button=_("Save"))

    @page(_CHANGE)
    def listen(self, request: HttpRequest, bot: Bot) -> Response:
        stored = {"updates": bot.updates}
        stale.compare(request, UpdatesForm(initial=stored))
        form = UpdatesForm(initial=stored, **posted(request))

        def perform() -> Response:
            telegram_setup.switch_updates(bot, form.cleaned_data["updates"], actor_of(request))
            messages.success(request, _("Saved."))
            return redirect(address(bot))

        warning = _(
            "Telegram gives a bot's updates to one program only. Polling or a webhook takes "
            "them away from any other program that runs this bot, which then stops answering."
        )
        words = {"title": _("Updates"), "warning": warning, "button": _("Save")}
        return confirm(request, bot, perform, form, text=_webhook_in_words(bot), **words)

    @page(_WRITE)
    def defaults(self, request: HttpRequest, bot: Bot) -> Response:
        return starting_points.edit_defaults(request, bot)

    @page(_READ)
    def templates(self, request: HttpRequest, bot: Bot) -> Response:
        return starting_points.list_templates(request, bot)

    @page("broadcasts.add_campaign", post_only=True)
    def use_template(self, request: HttpRequest, bot: Bot) -> Response:
        return starting_points.use_template(request, bot)

    @page("broadcasts.delete_campaign")
    def delete_template(self, request: HttpRequest, bot: Bot) -> Response:
        return starting_points.delete_template(request, bot)

    @page(BAN)
    def bans(self, request: HttpRequest, bot: Bot) -> Response:
        return admission.ban_by_id(request, bot)

    @page(_LINK_CHAT)
    def link_chat(self, request: HttpRequest, bot: Bot) -> Response:
        user = user_of(request)
        context: dict[str, object] = {
            "title": _("Link my chat"),
            "linked": staff_chats.chat_of(user, bot),
            "back": self._back_address(request, bot),
        }
        campaign = bot.campaigns.filter(pk__in=ids_in_query(request, "campaign")).first()
        automation = bot.automations.filter(pk__in=ids_in_query(request, "automation")).first()
        if (tested := campaign or automation) and user.has_perm(_WRITE):
            context |= {"tested": tested, "back": address(tested)}
        if bot.owns_updates:
            if request.method == "POST":
                code = staff_chats.offer_code(user, bot)
                context |= {"code": code, "link": bot.start_link(code)}
            return show(request, "link_chat", bot, **context)
        form = ChatIdForm(**posted(request))

        def perform() -> Response:
            staff_chats.send_code(user, bot, form.cleaned_data["chat_id"])
            return redirect(address(bot, "confirm_chat", **request.GET.dict()))

        return confirm(request, bot, perform, form, "link_chat", **context)

    @page(_LINK_CHAT)
    def confirm_chat(self, request: HttpRequest, bot: Bot) -> Response:
        user = user_of(request)
        form = CodeForm(**posted(request))

        def perform() -> Response:
            staff_chats.accept_code(user, bot, form.cleaned_data["code"])
            return redirect(address(bot, "link_chat", **request.GET.dict()))

        context = {"title": _("Link my chat"), "back": self._back_address(request, bot)}
        return confirm(request, bot, perform, form, button=_("Link"), **context)

    def _back_address(self, request: HttpRequest, bot: Bot) -> str:
        """Support sees only the inbox."""
        return address(bot if request.user.has_perm(self.permission("view")) else Conversation)


def _webhook_in_words(bot: Bot) -> str:
    try:
        webhook = telegram_setup.current_webhook(bot)
    except Refusal as problem:
        return str(problem)
    if not webhook:
        return str(_("No webhook is set. Another program may still be polling."))
    return _("Telegram now sends this bot's updates to %s.") % webhook
