"""The confirmation pages for accepting, declining and banning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.admission import MOST_AT_ONCE, BanByIdForm, ShownPeopleForm
from broadcasts.admin.frame.pages import Response, Tool, actor_of, confirm, ids_in_query, posted
from broadcasts.bot import admission_decisions
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import Actor
from subscribers import batches
from subscribers.audiences import Selection
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.models import Admission, Bot, Status, Subscriber
from subscribers.selection import selected


@dataclass(frozen=True)
class Decision:
    label: Label
    change: Callable[[Subscriber, Actor], bool]
    applies_to: Q
    effect: Label
    done: Label
    when_nobody: Label


ACCEPT = Decision(
    _("Accept"),
    admission_decisions.accept,
    Status.WAITING.condition,
    _("They are subscribed and told so. Automations for newcomers start for them."),
    _("Accepted: %d."),
    _("None of them is waiting to join."),
)
DECLINE = Decision(
    _("Decline"),
    admission_decisions.decline,
    Status.WAITING.condition,
    _("People are told so, and can ask again. To prevent that, ban them instead."),
    _("Declined: %d."),
    _("None of them is waiting to join."),
)
BAN = Decision(
    _("Ban"),
    admission_decisions.ban,
    ~Status.BANNED.condition,
    _(
        "They get no more messages, not even service messages, and the bot ignores whatever they "
        "write or tap. They are not told. Neither /start nor a link nor an import undoes it."
    ),
    _("Banned: %d."),
    _("They are banned already."),
)
LIFT_BAN = Decision(
    _("Lift the ban"),
    admission_decisions.lift_ban,
    Status.BANNED.condition,
    _("This does not subscribe them. They can then join as any newcomer does."),
    _("Bans lifted: %d."),
    _("None of them is banned."),
)


def decide(request: HttpRequest, bot: Bot, selection: Selection, decision: Decision) -> Response:
    concerned = selected(selection).filter(decision.applies_to).select_related("bot")
    if not (people := list(concerned.order_by("pk")[: MOST_AT_ONCE + 1])):
        raise Refusal(str(decision.when_nobody))
    has_more, people = len(people) > MOST_AT_ONCE, people[:MOST_AT_ONCE]
    form = ShownPeopleForm(people, **posted(request))
    is_about_one = len(ids_in_query(request, "ids")) == 1
    back = address(people[0]) if is_about_one else address(Subscriber, **_filters(request))

    def perform() -> Response:
        actor, changed = actor_of(request), 0
        for person in form.still_shown():
            changed += decision.change(person, actor)
            batches.let_others_write()
        messages.success(request, str(decision.done) % changed)
        still_waiting = bot.subscribers.filter(Status.WAITING.condition)
        if decision in (ACCEPT, DECLINE) and still_waiting.exists():
            return redirect(waiting_list(bot))
        return redirect(back)

    def context() -> dict[str, object]:
        shows_link = decision is ACCEPT
        return {
            "rows": [(each, shows_link and admission_decisions.link_of(each)) for each in people]
        }

    words = {"title": decision.label, "text": decision.effect, "button": decision.label}
    if has_more:
        words["warning"] = _("These are the first %d. Repeat it for the rest.") % MOST_AT_ONCE
    return confirm(request, Subscriber, perform, form, "admit", context, back=back, **words)


def ban_by_id(request: HttpRequest, bot: Bot) -> Response:
    form = BanByIdForm(**posted(request))

    def perform() -> Response:
        chat_id, is_banned = form.cleaned_data["chat_id"], form.cleaned_data["action"] == "ban"
        decision = BAN if is_banned else LIFT_BAN
        if not admission_decisions.set_ban_by_id(bot, chat_id, is_banned, actor_of(request)):
            raise Refusal(str(BAN.when_nobody if is_banned else _("That chat is not banned.")))
        messages.success(request, str(decision.done) % 1)
        return redirect(address(bot))

    text = _("This also works for someone who was erased, or who has never written to the bot.")
    return confirm(request, bot, perform, form, title=_("Bans"), text=text, button=_("Save"))


def tools_for(subscriber: Subscriber) -> Iterator[Tool]:
    def page(name: str) -> str:
        return address(Subscriber, name, ids=subscriber.pk)

    if subscriber.admission == Admission.WAITING:
        yield Tool(ACCEPT.label, page("accept"), admission_decisions.ADMIT, primary=True)
        yield Tool(DECLINE.label, page("decline"), admission_decisions.ADMIT)
    if subscriber.admission == Admission.BANNED:
        yield Tool(LIFT_BAN.label, page("lift_ban"), admission_decisions.BAN)
    else:
        yield Tool(BAN.label, page("ban"), admission_decisions.BAN)


def reminders(actor: Actor) -> Iterator[Tool]:
    """A reminder for each bot at which anyone waits."""
    counts = admission_decisions.count(actor.bots(), Admission.WAITING)
    for bot in Bot.objects.filter(pk__in=counts):
        words = _("Waiting to join %(bot)s: %(count)d") % {"bot": bot, "count": counts[bot.pk]}
        yield Tool(words, waiting_list(bot), admission_decisions.ADMIT, primary=True)


def waiting_list(bot: Bot) -> str:
    return address(Subscriber, bot=bot.pk, status=Status.WAITING)


def _filters(request: HttpRequest) -> dict[str, str]:
    return {name: request.GET[name] for name in request.GET if name != "ids"}
