"""The demo's past months: how people came and went, and the posts between the weekly ones."""

import random
from datetime import datetime, timedelta

from subscribers import consent
from subscribers.models import Reachability, Route, Subscriber

WEEKS = 20
LINKS = ("website", "newsletter", "book-fair")

_DAYS = 7 * WEEKS + 30
_USUAL_SOURCES = ["website"] * 4 + ["shop-poster"] * 3 + ["newsletter"] * 2 + ["", "a-blog"]
_FAIR_DAYS_AGO, _FAIR_VISITORS = 52, 50
# The fair brought many people, of whom few stayed.
_EARLY_LEAVERS = {"book-fair": 0.4, "Website": 0.08, "Shop-poster": 0.04}

# Each with how many days ago it went out.
POSTS = (
    (122, "We open on Sundays", "<b>We open on Sundays</b>\n\nFrom 11:00 to 16:00, with coffee."),
    (101, "Children’s hour", "<b>Children’s hour</b> 🧸\n\nWe read aloud each Saturday at 10:00."),
    (80, "Second-hand week", "<b>Second-hand week</b>\n\nBring three books, and take one home."),
    (
        57,
        "Meet us at the fair",
        "<b>Meet us at the book fair</b>\n\nWe are in hall 2, by the café.",
    ),
    (43, "Staff picks", "<b>What we are reading</b> 📖\n\nFive of us chose one book each."),
    (26, "Free delivery", "<b>Free delivery until Sunday</b> 📦\n\nOn every order, however small."),
    (
        15,
        "New calendars",
        "<b>The new calendars are in</b>\n\nWith maps, with birds, or with cats.",
    ),
)


def arrivals(count: int, dice: random.Random, now: datetime) -> list[tuple[datetime, str]]:
    """When each person joined, and from which source, in the order of time."""
    ages = [
        (_FAIR_DAYS_AGO - dice.uniform(0, 3), "book-fair")
        if number < _FAIR_VISITORS
        else (dice.uniform(0, _DAYS), dice.choice(_USUAL_SOURCES))
        for number in range(count)
    ]
    return sorted((now - timedelta(days=days), source) for days, source in ages)


def add_early_leavers(people: list[Subscriber], dice: random.Random, now: datetime) -> None:
    """A few of them come back."""
    leavers = [each for each in people if dice.random() < _EARLY_LEAVERS.get(each.source, 0)]
    for number, person in enumerate(leavers):
        left_at = person.joined_at + timedelta(days=dice.uniform(0.1, 6))
        back_at = left_at + timedelta(days=dice.uniform(5, 40))
        if left_at > now:
            continue
        if number % 3 == 1:
            consent.set_reachability(
                person, Reachability.BLOCKED, consent.Cause(Route.BOT, left_at)
            )
            continue
        consent.unsubscribe(person, consent.Cause(Route.BOT, left_at))
        if number % 5 == 0 and back_at < now:
            consent.subscribe(person, consent.Cause(Route.BOT, back_at))
