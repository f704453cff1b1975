"""The demo's digest from a feed, and its alerts from a hook. Neither needs the network."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import Group, User

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.composing.feed_data import Item
from broadcasts.features.feeds import actions, feed_reader
from broadcasts.features.feeds.downloads import Fetched
from broadcasts.features.feeds.parser import Document, Entry
from broadcasts.features.hooks import hooks
from broadcasts.models import Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import tagging
from subscribers.models import Bot, Route, Status

_BLOG = "https://books.example.org/blog"
_POSTS = (
    ("Our shop window in winter", "Paper snow, and forty books with white covers."),
    ("Five short novels for a long train ride", "Each ends before the last stop."),
    ("How to mend a broken spine", "Glue, cloth and a free afternoon."),
    ("What the book club read this year", "Twelve books, and one quarrel."),
)
_DIGEST = (
    "<b>New on our blog</b> ✍️\n{% for item in data.items %}\n"
    '<a href="{{ item.link }}">{{ item.title }}</a>\n{{ item.summary | truncate: 200 }}\n\n'
    "{% endfor %}"
)
_ALERT = (
    "<b>News from the tills: {{ data.commonLabels.alertname }}</b>\n"
    "{% for alert in data.alerts %}\n"
    "{{ alert.status | capitalize }}: {{ alert.annotations.summary }}\n{% endfor %}"
)
_ALERT_BODY = {
    "commonLabels": {"alertname": "SampleTillOffline"},
    "alerts": [
        {"status": status, "annotations": {"summary": f"Till {n} does not answer"}}
        for n, status in ((1, "firing"), (2, "resolved"))
    ],
}


def add(bot: Bot, now: datetime) -> None:
    _add_digest(bot, now)
    _add_alerts(bot)


def _add_digest(bot: Bot, now: datetime) -> None:
    """Paused, so that its invented address is never read. *Send now* sends what waits."""
    digest = bot.campaigns.create_with_text(_DIGEST, name="Blog digest", link_preview=False)
    schedule, rule = (
        Schedule(campaign=digest),
        Rule(ZoneInfo(settings.TIME_ZONE), cron="0 18 * * 5"),
    )
    schedules.save(schedule, rule, OPERATOR, actions.Choice(f"{_BLOG}/feed", _blog(1, now)))
    feed_reader.store(digest.feeds.get(), _blog(len(_POSTS), now))
    schedules.set_paused(schedule, True, OPERATOR)


def _blog(count: int, now: datetime) -> Fetched:
    entries = []
    for number, (title, summary) in enumerate(_POSTS[:count]):
        date = (now - timedelta(days=len(_POSTS) - number)).isoformat()
        link = f"{_BLOG}/{number}"
        item = Item(
            title=title,
            link=link,
            content=summary,
            summary=summary,
            author="",
            date=date,
            categories=[],
            image="",
        )
        entries.append(Entry(link, item))
    return Fetched(Document({"title": "Sample bookshop blog", "link": _BLOG}, entries[::-1]), {})


def _add_alerts(bot: Bot) -> None:
    team = bot.tags.create(name="Shop team")
    newest = bot.subscribers.filter(Status.ACTIVE.condition).order_by("-pk")[:3]
    tagging.change(add=[(member.pk, team.pk) for member in newest])
    alerts = bot.campaigns.create_with_text(_ALERT, name="Alerts for the team")
    alerts.tags.add(team)
    campaigns.publish(versions.draft(alerts), OPERATOR)
    # A hook has somebody's rights. This account has no password, so nobody can log in with it.
    maker = User.objects.create_user("sample-technician", is_staff=True)
    maker.groups.add(Group.objects.get(name="Sender"))
    hook = hooks.find(hooks.new_secret(alerts, Actor.of_user(Route.ADMIN, maker)))
    assert hook
    hooks.call(hook, lambda: _ALERT_BODY)
