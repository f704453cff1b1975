"""The demo's invented bookshop, with months of history. Each page marks it as sample data."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from operator import itemgetter
from zoneinfo import ZoneInfo

import httpx
from django.conf import settings
from django.db import transaction

from broadcasts.bot import connections
from broadcasts.campaigns import campaigns, direct, direct_batches, events
from broadcasts.composing import versions
from broadcasts.demo import (
    sample_audience,
    sample_automations,
    sample_channels,
    sample_control,
    sample_drafts,
    sample_history,
    sample_inbox,
    sample_list,
    sample_months,
    sample_newsletter,
    sample_sources,
    sample_staff,
)
from broadcasts.features.webhooks import actions
from broadcasts.models import Button, Campaign, Occurrence, Schedule, Topic, Webhook
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import attributes, clock, keys, tagging
from subscribers.models import Bot, ConsentEvent, Route, Status, Subscriber, Tag
from subscribers.segments import ready

_BOT_ID = 100
_PEOPLE = 480
_TWENTY_YEARS = 7305  # in days
_FIRST_CHAT_ID = 7_000_000_000
_NAMES = "Ada Bo Chen Dara Emeka Farah Goran Hana Ines Jonas Kira Luis Mei Nils Olga Priya Rui Sana"
_PLACES = [("en", "Europe/London"), ("en", ""), ("de", "Europe/Berlin"), ("zh-hans", "")]
_SHOP = "https://books.example.org"
_GREETING = 'Hello {{ first_name | default: "reader" }}'
_WEEKLY = (
    f"<b>New this week</b> 📚\n\n{_GREETING}, twelve new titles are on the shelves, and "
    f'<a href="{_SHOP}/picks">our picks</a> are 10% off until Sunday.'
)
_EVENING = (
    f"<b>Poetry evening on Friday</b> 🕯\n\n{_GREETING}! Doors open at 19:00, and the tea is on "
    "us.\n<blockquote>Bring a poem that you love.</blockquote>"
)
_RECEIPT = (
    "<b>Thank you for order {{ data.order }}</b>\n"
    "{% for book in data.books %}\n📖 {{ book }}{% endfor %}"
)
_GIFT_CARDS = (
    f"<b>Gift cards are here</b>\n\n{_GREETING}, we now sell gift cards of any value.",
    f"<b>Still looking for a present?</b> 🎁\n\n{_GREETING}, a gift card is ready in a minute.",
)


@transaction.atomic
def create() -> None:
    if Bot.objects.exists():
        return
    dice, now = random.Random(1), clock.now()
    bot = Bot.objects.create(
        telegram_id=_BOT_ID,
        username=f"sample{_BOT_ID}_bot",
        name="Sample bookshop",
        encrypted_token=keys.encrypt(f"{_BOT_ID}:sample"),
        updates=Bot.Updates.POLL,
        currency="EUR",
    )
    sample_staff.create(bot)
    events_topic = _add_audience(bot, dice, now)
    _add_newsletters(bot, dice, now)
    _add_invitation(events_topic, dice, now)
    sample_control.add(bot, dice, now)
    sample_drafts.add(bot, _SHOP)
    # Switched off, because the demo calls nobody.
    webhook = Webhook(bot=bot, url=f"{_SHOP}/telecast", topics=Topic.values, active=False)
    actions.save(webhook, OPERATOR)
    _add_orders(bot)
    sample_automations.add(bot, now)
    sample_audience.add(bot, now)
    sample_sources.add(bot, now)
    sample_list.add(bot)
    sample_channels.add(bot, dice, now)


def _add_newsletters(bot: Bot, dice: random.Random, now: datetime) -> None:
    """The weekly ones, single posts among them, and an A/B test before the last."""
    selling = partial(bot.campaigns.create_with_text, track_clicks=True, goal_event="purchase")
    weekly = selling(_WEEKLY, name="New this week")
    gifts = selling(_GIFT_CARDS[0], name="Gift cards", test_share=60)
    gifts.test_by = Campaign.Measure.CLICKS
    gifts.save()
    for part in (gifts.first_part, gifts.parts.create(arm=1, text=_GIFT_CARDS[1])):
        part.buttons.create(label="Choose a gift card", value=f"{_SHOP}/gifts")

    schedule = Schedule(campaign=weekly)
    rule = Rule(ZoneInfo(settings.TIME_ZONE), cron="0 9 * * 4")
    schedules.save(schedule, rule, OPERATOR)
    weeks = sample_months.WEEKS
    dues = rule.next_times(now - timedelta(weeks=weeks) - sample_history.REACTING, weeks)
    posts = [*((due, weekly) for due in dues), (dues[-1] - timedelta(days=1), gifts)]
    for days, name, text in sample_months.POSTS:
        post = selling(text, name=name)
        post.first_part.buttons.create(label="Read more", value=f"{_SHOP}/news")
        posts.append((now.replace(hour=15, minute=30) - timedelta(days=days), post))
    letter = sample_newsletter.add(bot, _SHOP, now)
    scheduled = {weekly: schedule}
    for issue in letter.issues.filter(due_at__lt=now):
        posts.append((issue.due_at, issue.campaign))
        scheduled[issue.campaign] = letter
    for start, campaign in sorted(posts, key=itemgetter(0)):
        sender = scheduled.get(campaign)
        route = Route.SCHEDULE if sender else Route.ADMIN
        run = sample_history.add_run(campaign, start, route, dice)
        if sender:
            sender.occurrences.create(due_at=start, outcome=Occurrence.Outcome.STARTED, run=run)


def _add_invitation(topic: Tag, dice: random.Random, now: datetime) -> None:
    evening = topic.bot.campaigns.create_with_text(_EVENING, name="Poetry evening")
    evening.first_part.buttons.create(label="Reserve a seat", value=f"{_SHOP}/poetry")
    evening.tags.add(topic)
    answer = partial(evening.first_part.buttons.create, kind=Button.Kind.ANSWER, row=2)
    answer(label="Count me in", value="yes", tag="coming")
    answer(label="Not this time", value="no")
    versions.make_tags(topic.bot, evening.first_part.buttons.all())
    sent_at = now - timedelta(days=2, hours=3)
    sample_staff.approve(evening, sent_at)
    run = sample_history.add_run(evening, sent_at, Route.ADMIN, dice)
    sample_history.add_answers(run)
    sample_inbox.add(run, now)


def _add_orders(bot: Bot) -> None:
    """Adds orders as the shop's program would. The receipts go out once the demo is running."""
    api_keys.create("The web shop", [bot], ["service", "events"], OPERATOR)
    example = {"order": "A-1000", "books": ["A Sample Novel", "Sample Poems"]}
    receipt = bot.campaigns.create_with_text(
        _RECEIPT, name="Order confirmation", service=True, example_data=example
    )
    receipt.first_part.buttons.create(
        label="Copy the order number", kind="copy_text", value="{{ data.order }}"
    )
    receipt.first_part.buttons.create(
        label="Track order {{ data.order }}",
        value=_SHOP + "/orders/{{ data.order }}",
        style="primary",
        row=2,
    )
    campaigns.publish(versions.draft(receipt), OPERATOR)
    customers = bot.subscribers.filter(Status.ACTIVE.condition).order_by("-pk")
    for number, customer in enumerate(customers[10:18], 1041):
        data = {
            "order": f"A-{number}",
            "books": ["A Sample Novel", "Sample Poems"][: 1 + number % 2],
        }
        connections.assign(customer, f"customer-{number - 1000}")
        events.record(customer, "purchase", f"order-{number}", OPERATOR, data, Decimal("12.5"))
        direct.send(
            receipt, direct_batches.Order(f"order-{number}", customer.chat_id, data), OPERATOR
        )


def introduce_to_simulator() -> None:
    """A few have blocked the bot or left Telegram unnoticed, so that a report has misses."""
    surprises = {0: "blocked", 30: "blocked", 45: "deactivated"}
    chats = {
        subscriber.chat_id: {
            "name": str(subscriber),
            "language": subscriber.language,
            "state": surprises.get(subscriber.pk % 60, "open"),
        }
        for subscriber in Subscriber.objects.filter(bot__telegram_id=_BOT_ID)
    }
    address = f"{settings.TELEGRAM_API_URL}/_sim/bots/{_BOT_ID}"
    httpx.post(
        address, json={"chats": chats | sample_channels.IN_SIMULATOR}, trust_env=False, timeout=30
    ).raise_for_status()


def _add_audience(bot: Bot, dice: random.Random, now: datetime) -> Tag:
    topics = [bot.tags.create(name=name, public=True) for name in ("Events", "Offers")]
    bot.links.create(code="shop-poster").tags.add(topics[0])
    for code in sample_months.LINKS:
        bot.links.create(code=code)
    attributes.register(bot, ["books_bought", "birthday"])
    regular = {"field": "attribute", "name": "books_bought", "operator": "above", "value": "5"}
    bot.segments.create(name="Regulars", conditions=[regular])
    for each in ready.SEGMENTS.values():
        bot.segments.create(name=str(each.name), conditions=each.conditions)
    birthday = {"field": "attribute", "name": "birthday", "operator": "anniversary", "value": ""}
    bot.segments.create(name="Birthday today", conditions=[birthday])
    people = []
    for number, (joined_at, source) in enumerate(sample_months.arrivals(_PEOPLE, dice, now), 1):
        language, zone = dice.choice(_PLACES)
        person = Subscriber(
            bot=bot,
            chat_id=_FIRST_CHAT_ID + number,
            first_name=dice.choice(_NAMES.split()),
            last_name="Sample",
            username=f"sample_{number}",
            language=language,
            time_zone=zone,
            source=source,
            attributes={
                "books_bought": str(dice.randrange(12)),
                "birthday": str(now.date() - timedelta(days=_TWENTY_YEARS + number * 31)),
            },
            joined_at=joined_at,
            joined_by=Route.BOT,
        )
        people.append(person)
    Subscriber.objects.bulk_create(people)
    joined = partial(ConsentEvent, subject="subscribed", route=Route.BOT, changed=True)
    ConsentEvent.objects.bulk_create(
        joined(subscriber=person, kind=ConsentEvent.Kind.SUBSCRIBED, at=person.joined_at)
        for person in people
    )
    sample_months.add_early_leavers(people, dice, now)
    pairs = [(person.pk, topic.pk) for person in people for topic in topics]
    tagging.change(add=[pair for pair in pairs if dice.random() < 0.5])
    return topics[0]
