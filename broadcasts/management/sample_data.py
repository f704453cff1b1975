"""The demo's invented bookshop, with a month of history. Every name in it is marked as a sample."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from zoneinfo import ZoneInfo

import httpx
from django.conf import settings
from django.db import transaction

from broadcasts import campaigns, direct, events
from broadcasts.automations import editing
from broadcasts.calling import managing
from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.management import sample_audience, sample_inbox, sample_sources, sample_staff
from broadcasts.models import (
    Answer,
    Automation,
    Button,
    Campaign,
    Click,
    Delivery,
    Link,
    Occurrence,
    Reason,
    Run,
    Schedule,
    Step,
    Topic,
    Webhook,
)
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import leavers, planning, progress
from broadcasts.team.actors import OPERATOR
from subscribers import attributes, clock, consent, keys, tagging
from subscribers.models import Bot, Reachability, Route, Status, Subscriber, Tag

_BOT_ID = 100
_PEOPLE = 400
_TWENTY_YEARS = 7305  # in days
_FIRST_CHAT_ID = 7_000_000_000
_NAMES = (
    "Ada",
    "Bo",
    "Chen",
    "Dara",
    "Emeka",
    "Farah",
    "Goran",
    "Hana",
    "Ines",
    "Jonas",
    "Kira",
    "Luis",
    "Mei",
    "Nils",
    "Olga",
    "Priya",
    "Rui",
    "Sana",
    "Timur",
    "Uma",
    "Vera",
    "Yuki",
)
_PLACES = [("en", "Europe/London"), ("en", ""), ("de", "Europe/Berlin"), ("zh-hans", "")]
_SOURCES = ["website"] * 4 + ["shop-poster"] * 3 + ["newsletter"] * 2 + [""]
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
_WELCOME: list[str | int] = [
    f"{_GREETING}, welcome to the sample bookshop! Two more messages follow within a minute.",
    15,
    "Write <b>hours</b> at any time, and we tell you when we are open.",
    30,
    "Under /settings you can choose your topics, and /stop ends it all. Happy reading! 📚",
]
_HOURS = "We are open from 9:00 to 19:00, Monday to Saturday."
_SALE = f"<b>The winter sale starts today</b> ❄️\n\n{_GREETING}, paperbacks are <i>half price</i>."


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
    )
    sample_staff.create(bot)
    events_topic = _add_audience(bot, dice, now)
    weekly = bot.campaigns.create(name="Sample: new this week", text=_WEEKLY)
    schedule = Schedule(campaign=weekly)
    rule = Rule(ZoneInfo(settings.TIME_ZONE), cron="0 9 * * 4")
    schedules.save(schedule, rule, OPERATOR)
    for due in rule.next_times(now - timedelta(days=28), 4):
        run = _past_run(weekly, due, Route.SCHEDULE, dice)
        schedule.occurrences.create(due_at=due, outcome=Occurrence.Outcome.STARTED, run=run)
    evening = bot.campaigns.create(name="Sample: poetry evening", text=_EVENING)
    evening.buttons.create(label="Reserve a seat", value=f"{_SHOP}/poetry")
    evening.tags.add(events_topic)
    answer = partial(evening.buttons.create, kind=Button.Kind.ANSWER, row=2)
    answer(label="Count me in", value="yes", tag="coming")
    answer(label="Not this time", value="no")
    versions.make_tags(bot, evening.buttons.all())
    invitation = _past_run(evening, now - timedelta(days=2, hours=3), Route.ADMIN, dice)
    _add_answers(invitation)
    sample_inbox.add(invitation, now)
    poll = bot.campaigns.create(name="Sample: book club poll", text="What shall we read next?")
    for label in ("A novel", "Poems", "A biography"):
        poll.buttons.create(kind=Button.Kind.OPTION, label=label)
    sale = bot.campaigns.create(name="Sample: winter sale", text=_SALE, unsubscribe_button=True)
    sale.translations.create(language="de", text="<b>Heute beginnt der Winterschlussverkauf</b> ❄️")
    sale.buttons.create(label="See the offers", value=f"{_SHOP}/sale")
    # Switched off, because the demo calls nobody.
    webhook = Webhook(bot=bot, url=f"{_SHOP}/telecast", topics=Topic.values, active=False)
    managing.save(webhook, OPERATOR)
    _add_orders(bot)
    _add_automations(bot)
    sample_audience.add(bot, now)
    sample_sources.add(bot, now)


def _add_answers(run: Run) -> None:
    yes, no = Message.of(run.version).choices("")
    coming = run.bot.tags.get(name=yes.tag)
    for number, delivery in enumerate(run.deliveries.filter(state=Delivery.State.SENT)[:60]):
        choice = yes if number % 3 else no
        Answer.objects.create(
            run=run,
            delivery=delivery,
            question=choice.question,
            voter=delivery.chat_id,
            values=[choice.value],
            keys=choice.key,
            tag_ids=[coming.pk] if choice.tag else [],
            at=run.started_at + timedelta(minutes=number),
        )
        if choice.tag and delivery.subscriber_id:
            tagging.change(add=[(delivery.subscriber_id, coming.pk)])


def _add_automations(bot: Bot) -> None:
    """With short waits, so that a newcomer sees the whole series."""
    welcome = Automation(bot=bot, name="Sample: welcome series")
    keyword = Automation(bot=bot, name="Sample: opening hours", kind=Automation.Kind.KEYWORD)
    keyword.keywords, keyword.repeats = ["hours", "open"], True
    for automation, parts in ((welcome, _WELCOME), (keyword, [_HOURS])):
        editing.save(automation, OPERATOR)
        steps = [
            Step(kind=Step.Kind.WAIT, seconds=part)
            if isinstance(part, int)
            else editing.write_message(automation, OPERATOR, part)
            for part in parts
        ]
        with editing.editing(automation, OPERATOR) as stored:
            editing.set_steps(stored, steps, OPERATOR)
        editing.switch_on(automation, OPERATOR)


def _add_orders(bot: Bot) -> None:
    """As the shop's own program would. The receipts go out once the demo is running."""
    example = {"order": "A-1000", "books": ["A Sample Novel", "Sample Poems"]}
    receipt = bot.campaigns.create(
        name="Sample: order confirmation", text=_RECEIPT, service=True, example_data=example
    )
    receipt.buttons.create(
        label="Copy the order number", kind="copy_text", value="{{ data.order }}"
    )
    receipt.buttons.create(
        label="Track order {{ data.order }}",
        value=_SHOP + "/orders/{{ data.order }}",
        style="primary",
        row=2,
    )
    campaigns.publish(versions.draft(receipt), OPERATOR)
    for number, customer in enumerate(bot.subscribers.order_by("-pk")[:8], 1041):
        data = {
            "order": f"A-{number}",
            "books": ["A Sample Novel", "Sample Poems"][: 1 + number % 2],
        }
        events.record(customer, "purchase", f"order-{number}", OPERATOR, data, Decimal("12.5"))
        direct.send(receipt, direct.Order(f"order-{number}", customer.chat_id, data), OPERATOR)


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
    httpx.post(address, json={"chats": chats}, trust_env=False, timeout=30).raise_for_status()


def _add_audience(bot: Bot, dice: random.Random, now: datetime) -> Tag:
    topics = [bot.tags.create(name=name, public=True) for name in ("Events", "Offers")]
    bot.links.create(code="shop-poster").tags.add(topics[0])
    attributes.register(bot, ["books_bought", "birthday"])
    regular = {"field": "attribute", "name": "books_bought", "operator": "above", "value": "5"}
    bot.segments.create(name="Sample: regulars", conditions=[regular])
    birthday = {"field": "attribute", "name": "birthday", "operator": "anniversary", "value": ""}
    bot.segments.create(name="Sample: birthday today", conditions=[birthday])
    ages = sorted((dice.triangular(0, 50, 5) for _ in range(_PEOPLE)), reverse=True)
    for number, days in enumerate(ages, 1):
        language, zone = dice.choice(_PLACES)
        subscriber = bot.subscribers.create(
            chat_id=_FIRST_CHAT_ID + number,
            first_name=dice.choice(_NAMES),
            last_name="Sample",
            username=f"sample_{number}",
            language=language,
            time_zone=zone,
            source=dice.choice(_SOURCES),
            attributes={
                "books_bought": str(dice.randrange(12)),
                "birthday": str(now.date() - timedelta(days=_TWENTY_YEARS + number * 31)),
            },
            joined_at=now - timedelta(days=days),
            joined_by=Route.BOT,
        )
        consent.subscribe(subscriber, consent.Cause(Route.BOT, subscriber.joined_at))
        tagging.change(add=[(subscriber.pk, topic.pk) for topic in topics if dice.random() < 0.5])
    return topics[0]


def _past_run(campaign: Campaign, start: datetime, route: Route, dice: random.Random) -> Run:
    people = campaign.bot.subscribers.filter(Status.ACTIVE.condition, joined_at__lt=start)
    if tags := list(campaign.tags.all()):
        people = people.filter(tags__in=tags)
    run = Run.objects.create(
        key=f"sample:{start.isoformat()}",
        bot=campaign.bot,
        campaign=campaign,
        version=versions.store(versions.draft(campaign)),
        route=route,
        state=Run.State.FINISHED,
        started_at=start,
        planned=True,
        plan_end=planning.last_subscriber_id(campaign.bot_id),
    )
    link = Link.objects.create(run=run, address=f"{_SHOP}/picks") if not tags else None
    for position, person in enumerate(people):
        _past_delivery(run, person, start + timedelta(seconds=position / 30), link, dice)
    run.refresh_from_db()
    run.totals, run.recipients = progress.count_ledger(run), run.deliveries.count()
    run.sent = run.deliveries.filter(state=Delivery.State.SENT).count()
    run.ended_at = start + timedelta(seconds=run.sent / 30)
    run.save()
    return run


def _past_delivery(
    run: Run, person: Subscriber, at: datetime, link: Link | None, dice: random.Random
) -> None:
    delivery = Delivery(run=run, subscriber=person, chat_id=person.chat_id, due_at=at, at=at)
    delivery.version, delivery.attempts, luck = run.version, 1, dice.random()
    if luck < 0.02:
        delivery.state, delivery.reason = Delivery.State.FAILED, Reason.BLOCKED
        delivery.detail = "Forbidden: bot was blocked by the user"
        leavers.lose(person, Reachability.BLOCKED, consent.Cause(Route.DELIVERY, at))
    elif luck < 0.025:
        delivery.state, delivery.reason = Delivery.State.UNKNOWN, Reason.NO_ANSWER
    else:
        delivery.state, delivery.message_ids = Delivery.State.SENT, [run.pk]
    delivery.save()
    if luck > 0.99:
        leavers.unsubscribe(person, consent.Cause(Route.BOT, at + timedelta(minutes=1)))
    elif link and luck > 0.8:
        Click.objects.create(link=link, subscriber=person, count=dice.choice((1, 1, 2)))
