"""What confirmations say about control groups."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from broadcasts.composing.message import Message
from broadcasts.features.control import comparisons, effects
from broadcasts.features.control.cards import percent
from broadcasts.models import Automation, Control, Version
from broadcasts.sending import control_groups
from subscribers import clock, selection
from subscribers.audiences import PEOPLE
from subscribers.models import Event, Subscriber

_USUAL_RATE = 0.03  # for an audience with too few events of its own
_LEAST_KNOWN = 5  # people with the event


def warnings(version: Version, _first: int) -> Iterator[str]:
    audience, now = selection.recipients(version.campaign.bot_id, version.audience), clock.now()
    if control := version.rules.get("control"):
        yield from _about_size(control, audience.filter(chat_id__gt=0), now)
    for run in control_groups.being_compared(version.campaign.bot.runs.all(), now):
        is_own = run.campaign_id == version.campaign_id
        keeps_out = is_own and "list" not in version.audience
        if not is_own and _texts(run.version).isdisjoint(_texts(version)):
            continue
        if count := audience.filter(pk__in=control_groups.members([run])).count():
            names = {"run": run.pk, "name": run.campaign.name, "number": f"{count:,}"}
            yield (_kept_out(count) if keeps_out else _spoiled(count)) % names


def of_automation(automation: Automation) -> Iterator[str]:
    """Nobody knows how many will enter it, so this says how many must."""
    if not automation.control:
        return
    present = comparisons.of_automation(automation)[0]
    people, share = selection.recipients(automation.bot_id, PEOPLE), automation.control / 100
    _total, rate = _size_and_rate(present.rule, people, clock.now())
    if present.effect.control.people < (needed := effects.control_needed(rate, share)):
        words = _(
            "The control group will probably be too small to tell whether it works until about "
            "%(entered)s people have entered. It takes that many to tell a rate of %(rate)s from "
            "one of %(raised)s."
        )
        yield words % {"entered": f"{round(needed / share):,}", **_rates(rate)}


def _size_and_rate(
    control: Control, people: QuerySet[Subscriber], now: datetime
) -> tuple[int, float]:
    """The rate is judged by how many of these people reached the goal in as many days just now."""
    since = now - timedelta(days=control["days"])
    events = Event.objects.filter(name=control["event"], at__gt=since)
    total, known = people.count(), people.filter(pk__in=events.values("subscriber")).count()
    return total, known / total if _LEAST_KNOWN <= known < total else _USUAL_RATE


def _rates(rate: float) -> dict[str, str]:
    return {"rate": percent(rate), "raised": percent(effects.raised(rate))}


def _about_size(control: Control, people: QuerySet[Subscriber], now: datetime) -> Iterator[str]:
    (total, rate), share = _size_and_rate(control, people, now), control["share"] / 100
    if (held := round(total * share)) < (needed := effects.control_needed(rate, share)):
        words = _(
            "The control group is probably too small to tell whether the message worked. Its size "
            "is about %(held)s, and it takes %(needed)s people to tell a rate of %(rate)s from "
            "one of %(raised)s."
        )
        yield words % {"held": f"{held:,}", "needed": f"{needed:,}", **_rates(rate)}


def _texts(version: Version) -> set[str]:
    """By these a copy of a campaign is known."""
    return {post[0].variants[""]["text"] for post in Message.of(version).posts} - {""}


def _kept_out(count: int) -> str:
    return ngettext(
        "%(number)s person is in the control group of run %(run)d, and stays held out for as long "
        "as that run counts its goal.",
        "%(number)s people are in the control group of run %(run)d, and stay held out for as long "
        "as that run counts its goal.",
        count,
    )


def _spoiled(count: int) -> str:
    return ngettext(
        "This sends the text of “%(name)s” to %(number)s person of its control group, which spoils "
        "the comparison of run %(run)d.",
        "This sends the text of “%(name)s” to %(number)s people of its control group, which spoils "
        "the comparison of run %(run)d.",
        count,
    )
