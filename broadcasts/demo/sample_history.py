"""The demo's past runs, and what its invented readers did about them."""

import random
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal

from broadcasts.campaigns import runs
from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.features.experiments import ab_tests
from broadcasts.models import Answer, Campaign, Click, Delivery, Reason, Run
from broadcasts.reporting import goals
from broadcasts.sending import leavers, planning, progress
from subscribers import activity, batches, consent, keys, tagging
from subscribers.models import Reachability, Route, Status, Subscriber

REACTING = timedelta(hours=4)  # how long readers go on clicking and buying after a run

_State = Delivery.State
_RATE = 29.6
_CLICK_SHARES_BY_ARM = (0.11, 0.24)
_BLOCKED = "Forbidden: bot was blocked by the user"
_MESSAGE_IDS = 1_000_000  # beyond the simulator's own, so that no correction edits one of those


def add_run(campaign: Campaign, start: datetime, route: Route, dice: random.Random) -> Run:
    """Call it in the order of time, since a purchase is credited to the latest message."""
    audience = campaign.bot.subscribers.filter(Status.ACTIVE.condition, joined_at__lt=start)
    if tags := list(campaign.tags.all()):
        audience = audience.filter(tags__in=tags)
    people = list(audience.order_by("pk"))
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
    runs.store_links(run)
    run.timeline = [(start.timestamp(), 0, "sending")]
    if test := run.test:
        dice.shuffle(people)
        tested = len(people) * test["share"] // 100
        run.test_ends_at = _send(run, people[:tested], start, dice) + timedelta(hours=test["hours"])
        run.winner, run.won_by = ab_tests.Result(run, test).verdict.winner, Run.WonBy.RESULT
        people, start = people[tested:], run.test_ends_at
        run.timeline.append((start.timestamp(), run.sent, "sending"))
    run.ended_at = _send(run, people, start, dice)
    run.totals, run.recipients = progress.count_ledger(run), run.deliveries.count()
    run.save()
    return run


def add_answers(run: Run) -> None:
    yes, no = Message.of(run.version).choices("")
    coming = run.bot.tags.get(name=yes.tag)
    answers, guests = [], []
    for number, delivery in enumerate(run.deliveries.filter(state=_State.SENT)[:60]):
        choice = yes if number % 3 else no
        answer = Answer(run=run, delivery=delivery, voter=delivery.chat_id or 0, keys=choice.key)
        answer.question, answer.values = choice.question, [choice.value]
        answer.at = run.started_at + timedelta(minutes=number)
        if choice.tag and delivery.subscriber_id:
            answer.tag_ids = [coming.pk]
            guests.append((delivery.subscriber_id, coming.pk))
        answers.append(answer)
    Answer.objects.bulk_create(answers)
    voters = run.bot.subscribers.filter(chat_id__in=[answer.voter for answer in answers])
    activity.note(voters, activity.Kind.ANSWER, run.started_at)
    tagging.change(add=guests)


def _send(run: Run, people: list[Subscriber], start: datetime, dice: random.Random) -> datetime:
    """Returns when the last message went."""
    is_test = bool(run.test) and run.winner is None
    rows, readers, at = [], defaultdict(list), start
    for position, person in enumerate(people):
        at, luck = start + timedelta(seconds=position / _RATE), dice.random()
        arm = position % 2 if is_test else None
        state, reason, detail = _State.SENT, "", ""
        if luck < 0.004:
            state, reason, detail = _State.FAILED, Reason.BLOCKED, _BLOCKED
            leavers.lose(person, Reachability.BLOCKED, consent.Cause(Route.DELIVERY, at))
        elif luck < 0.006:
            state, reason = _State.UNKNOWN, Reason.NO_RESPONSE
        else:
            readers[run.arm_for(arm)].append(person)
        rows.append(
            {
                "run_id": run.pk,
                "version_id": run.version_id,
                "subscriber_id": person.pk,
                "chat_id": person.chat_id,
                "arm": arm,
                "state": state,
                "reason": reason,
                "detail": detail,
                "attempts": 1,
                "due_at": at,
                "at": at,
                "message_ids": [_MESSAGE_IDS + run.pk] if state == _State.SENT else None,
            }
        )
    batches.insert(Delivery, rows)
    for arm, reached in readers.items():
        run.sent += len(reached)
        share = _CLICK_SHARES_BY_ARM[arm] if run.test else dice.uniform(0.12, 0.2)
        _react(run, reached, share, at, dice)
    run.timeline.append((at.timestamp(), run.sent, "sending"))
    return at


def _react(
    run: Run, readers: list[Subscriber], click_share: float, sent_at: datetime, dice: random.Random
) -> None:
    clickers = []
    if link := run.links.first():
        # An exact share, so that the A/B test has its winner on whatever day the demo starts.
        clickers = dice.sample(readers, round(len(readers) * click_share))
        # Most people click soon.
        delays = (timedelta(hours=3 * (n / len(clickers)) ** 3) for n in range(len(clickers)))
        Click.objects.bulk_create(
            Click(link=link, subscriber=person, count=dice.choice((1, 1, 2)), first_at=at)
            for person, at in zip(clickers, (sent_at + delay for delay in delays), strict=True)
        )
        active = run.bot.subscribers.filter(pk__in=[person.pk for person in clickers])
        activity.note(active, activity.Kind.CLICK, sent_at)
    for person in readers:
        at = sent_at + timedelta(minutes=dice.randrange(1, 180))
        if run.campaign.goal_event and dice.random() < (0.1 if person in clickers else 0.002):
            _buy(person, run, at, Decimal(dice.randrange(16, 90)) / 2)
        elif dice.random() < 0.003:
            leavers.unsubscribe(person, consent.Cause(Route.BOT, at))


def _buy(person: Subscriber, run: Run, at: datetime, value: Decimal) -> None:
    key, name = keys.keyed_hash(f"sample:{run.pk}:{person.pk}"), run.campaign.goal_event
    order = person.activity.create(bot=run.bot, name=name, value=value, at=at, key_digest=key)
    goals.credit([order])
