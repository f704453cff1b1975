"""The buttons that fill and empty a slot, and the home page's notices."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts.admin.calendar.entries import time_in_query
from broadcasts.admin.frame.pages import Response, Tool, actor_of, page
from broadcasts.features.newsletters import reminders, slots
from broadcasts.models import Campaign, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import beat_rows, issues, outlook
from subscribers.models import Bot


@page("broadcasts.add_campaign", post_only=True)
def write_issue(request: HttpRequest, schedule: Schedule) -> Response:
    issue, _is_new = slots.write(schedule, time_in_query(request, "due"), actor_of(request))
    return redirect(address(issue.campaign))


@page("broadcasts.change_campaign", post_only=True)
def take_out(request: HttpRequest, campaign: Campaign) -> Response:
    slots.take_out(campaign, actor_of(request))
    messages.success(request, _("Its slot is empty again, and it is an ordinary draft."))
    return redirect(address(campaign))


def notices(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    soon = now + issues.NOTICE
    near = Schedule.objects.filter(campaign__bot__in=bots, needs_new_text=True)
    near = near.filter(next_start_at__lte=soon).order_by("next_start_at")
    for found in outlook.of(beat_rows.with_rows(near), now):
        entries = takewhile(lambda entry: entry.starts_at <= soon, found.entries())
        if slot := next((entry for entry in entries if entry.is_empty), None):
            words = reminders.in_words(slot.schedule, slot.starts_at)
            yield Tool(words, address(slot.schedule), "broadcasts.view_schedule")
