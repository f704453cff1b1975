"""The addresses of every list and main page of the admin, and of the API's reading routes."""

import re
from datetime import timedelta

from django.contrib import admin

import config.urls  # noqa: F401  It registers the features' lists.
from broadcasts.admin.campaign_states import Stage
from broadcasts.api.root import api
from broadcasts.models import Campaign, Delivery, Run, Schedule
from broadcasts.runtime.admin_urls import address
from subscribers import clock
from subscribers.models import Subscriber


def of_admin(old):
    today, run = clock.now().date(), old.run_to_everyone
    series = [
        Run.objects.filter(mode=mode).order_by("pk").first().campaign for mode in ("", "ordinary")
    ]
    return [
        "/admin/",
        *map(address, admin.site._registry),
        *(address(Campaign, state=stage) for stage in (Stage.SENT, Stage.DRAFT)),
        address(Campaign, o=3),
        *(address(Schedule, "calendar", date=today - timedelta(days)) for days in (0, 60, 600)),
        address(Run, "overview"),
        *map(address, [*series, run, old.bot, old.everyone]),
        address(series[0].schedules.get()),
        address(series[1], "direct"),
        address(Campaign, "add"),
        address(Campaign, "send", ids=series[0].pk),
        address(Delivery, run=run.pk),
        address(Subscriber, tag=old.everyone.pk),
        address(old.bot.subscribers.get(chat_id=49)),
    ]


def of_long_counts(old):
    """These count people by what the ledger says, or add up a year's 11,000 runs."""
    today, of_bot = clock.now().date(), f"/api/v1/bots/{old.bot.username}"
    since = today - timedelta(364)
    return [
        *(address(Subscriber, bot=old.bot.pk, segment=each.pk) for each in old.bot.segments.all()),
        f"{of_bot}/segments",
        address(Run, "overview", since=since, until=today),
        f"{of_bot}/overview?since={since}&until={today}",
    ]


def of_api(old):
    run = old.run_to_everyone
    known = {
        "bot": old.bot.username,
        "chat_id": 49,
        "run_id": run.pk,
        "campaign_id": Schedule.objects.latest("pk").campaign_id,
        "schedule_id": Schedule.objects.latest("pk").pk,
        "tag_id": old.everyone.pk,
    }
    paths = [
        path.format_map(known)
        for path, methods in api.get_openapi_schema()["paths"].items()
        if "get" in methods
        and not re.search("/(feed|hook|list|segments)", path)  # absent, or long counts
        and all(p["name"] in known for p in methods["get"]["parameters"] if p["required"])
    ]
    of_bot = f"/api/v1/bots/{old.bot.username}"
    events = [
        f"{of_bot}/events?{query}" for query in ("name=refund", "chat_id=49", "after=1000000")
    ]
    return [*paths, *events]
