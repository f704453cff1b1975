"""Last week's figures, each Monday morning, in the linked chats of staff who ask for them."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from broadcasts.bot import replies
from broadcasts.composing import markup
from broadcasts.features.overview import headlines
from broadcasts.features.overview.figures import Overview
from broadcasts.features.overview.periods import Period
from broadcasts.models import Run, StaffChat
from broadcasts.runtime import logs
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import Actor
from subscribers import clock, languages
from subscribers.models import Bot, Route

_DUE_AFTER_MIDNIGHT = timedelta(hours=9)


@transaction.atomic
def choose(user: User, bots: Collection[Bot]) -> None:
    """The first summary is the next that falls due."""
    chats, now = StaffChat.objects.filter(user=user), clock.now()
    chats.exclude(bot__in=bots).update(summarised_until=None)
    for bot in bots:
        chats.filter(bot=bot, summarised_until=None).update(summarised_until=_sunday(bot, now))


def send_due(now: datetime) -> None:
    """Call it once the totals are counted. The week is noted in the transaction of its message."""
    for bot, due in _due(now):
        for chat in due.select_related("user"):
            with logs.survived(f"The weekly summary of {bot}"), languages.speaking(chat.language):
                text = _text(bot, _sunday(bot, now)) if _may_see(chat.user, bot) else ""
                with transaction.atomic():
                    is_first = due.filter(pk=chat.pk).update(summarised_until=_sunday(bot, now))
                    if is_first and text and chat.chat_id:
                        replies.say(bot, chat.chat_id, text)


def write_off_due() -> None:
    """A backup does not know of the summaries that were sent after it was taken."""
    now = clock.now()
    for bot, due in _due(now):
        due.update(summarised_until=_sunday(bot, now))


def _due(now: datetime) -> Iterator[tuple[Bot, QuerySet[StaffChat]]]:
    for bot in Bot.objects.filter(staff_chats__summarised_until__isnull=False).distinct():
        yield bot, bot.staff_chats.filter(summarised_until__lt=_sunday(bot, now))


def _sunday(bot: Bot, now: datetime) -> date:
    """The end of the latest week whose summary is due."""
    day = (now.astimezone(ZoneInfo(bot.time_zone)) - _DUE_AFTER_MIDNIGHT).date()
    return day - timedelta(days=day.isoweekday())


def _may_see(user: User, bot: Bot) -> bool:
    actor = Actor.of_user(Route.BOT, user)
    return actor.may("broadcasts.view_run") and actor.bots().contains(bot)


def _text(bot: Bot, sunday: date) -> str:
    week = Overview([bot], Period.of_days(7, sunday))
    title = _("The week of %(bot)s, %(period)s") % {"bot": bot, "period": week.period}
    lines = [
        _("%(label)s: %(figure)s (the week before: %(before)s)") % headline._asdict()
        for headline in headlines.of(week)
    ]
    best = max(week.lines, key=lambda line: line.shares["clicked"].count, default=None)
    if best and best.shares["clicked"].count:
        lines.append(_("Most clicked: %s") % Truncator(best.name).chars(100))
    if settings.PUBLIC_URL:
        page = address(Run, "overview", bot=bot.pk, since=week.period.since, until=sunday)
        lines.append(settings.PUBLIC_URL + page)
    return f"<b>{markup.escape(title)}</b>\n" + markup.escape("\n".join(lines))
