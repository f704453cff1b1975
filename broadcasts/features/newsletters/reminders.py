"""Tells staff of a slot that is near and still empty, on the home page and in their chats."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from broadcasts.bot import replies
from broadcasts.composing import markup
from broadcasts.models import Issue, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, issues
from broadcasts.team import descriptions
from broadcasts.team.actors import Actor
from subscribers import languages
from subscribers.models import Route


def in_words(schedule: Schedule, start: datetime) -> str:
    words = _("“%(name)s” has no issue ready for %(time)s, and skips that time without one.")
    return words % {"name": schedule, "time": descriptions.value(start)}


def send_due(now: datetime) -> None:
    """Each schedule's next slot gets one reminder."""
    for schedule_id in _due(now).values_list("pk", flat=True):
        with transaction.atomic():
            schedule, due = firing.lock(schedule_id), _due(now).filter(pk=schedule_id)
            if schedule and schedule.next_start_at and due.update(reminded_of=F("next_due_at")):
                with timezone.override(schedule.zone):
                    _remind(schedule, schedule.next_start_at)


def _due(now: datetime) -> QuerySet[Schedule]:
    ready = Issue.objects.filter(
        schedule=OuterRef("pk"), due_at=OuterRef("next_due_at"), campaign__published__isnull=False
    )
    soon = now + issues.NOTICE
    near = Schedule.objects.filter(needs_new_text=True, next_start_at__range=(now, soon))
    return near.filter(~Exists(ready)).exclude(reminded_of=F("next_due_at"))


def _remind(schedule: Schedule, start: datetime) -> None:
    bot = schedule.campaign.bot
    link = f"\n{settings.PUBLIC_URL}{address(schedule)}" if settings.PUBLIC_URL else ""
    for chat in bot.staff_chats.filter(user__is_active=True, user__is_staff=True):
        actor = Actor.of_user(Route.BOT, chat.user)
        may_write = actor.may("broadcasts.add_campaign") and actor.bots().contains(bot)
        if chat.chat_id and may_write:
            with languages.speaking(chat.language):
                replies.say(bot, chat.chat_id, markup.escape(in_words(schedule, start) + link))
