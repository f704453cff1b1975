"""Calls made at once act as calls made in turn.

Each case below sets the scene, yields the calls to race, and then checks what they left.
"""

from copy import copy
from functools import partial
from zoneinfo import ZoneInfo

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from broadcasts.campaigns import amendments, campaigns, runs
from broadcasts.composing import versions
from broadcasts.maintenance import person_erasure
from broadcasts.models import Approval, AuditEntry, Campaign, Part, Run, Schedule
from broadcasts.scheduling import firing, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import leavers, lifecycle, supergroups
from broadcasts.team import api_keys, approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock, consent
from subscribers.errors import Refusal
from subscribers.models import Route, Subscriber
from tests.harness.at_once import at_once
from tests.harness.by_hand import Hand
from tests.harness.data import add_people, fresh, make_campaign, make_staff, send, totals
from tests.harness.files import photo

pytestmark = pytest.mark.race

DAILY = Rule(ZoneInfo("UTC"), cron="0 9 * * *")
MANY = range(6)
CASES = []


def case(function):
    CASES.append(function)
    return function


def on_the_run(verb, *arguments):
    """Each caller has read the run for itself, as each request does."""
    return [partial(verb, Run.objects.get(parent=None), *arguments) for _ in MANY]


def logged(action):
    return AuditEntry.objects.filter(action=action).count()


def ended_as(bot, state):
    run = send(bot)
    run.deliveries.update(state=state, reason="refused", at=clock.now())
    lifecycle.end_if_done(fresh(run))
    return run


def edited():
    Part.objects.update(text="New")
    return versions.draft(Campaign.objects.get())


def api_of(bot):
    secret = api_keys.create("Race", [bot], list(api_keys.SCOPES), OPERATOR)[1]
    return lambda: Client(headers={"Authorization": f"Bearer {secret}", "Idempotency-Key": "k"})


@case
def start(bot):
    version = versions.draft(make_campaign(bot))
    answers = yield [partial(runs.start_run, copy(version), "key", OPERATOR) for _ in MANY]
    assert sorted(answers, key=lambda answer: answer[1]) == [
        (Run.objects.get(), n == 5) for n in MANY
    ]


@case
def send_text(bot):
    answers = yield [partial(campaigns.send_text, bot, "Hi", "key", OPERATOR) for _ in MANY]
    assert set(answers) == {Run.objects.get()} and Campaign.objects.count() == 1


@case
def broadcast_by_api(bot):
    call = (f"/api/v1/bots/{bot.username}/broadcasts", {"text": "Hi"}, "application/json")
    client = api_of(bot)
    answers = yield [partial(client().post, *call) for _ in MANY]
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201]
    assert Run.objects.count() == Campaign.objects.count() == 1


@case
def pause(bot):
    run = send(bot)
    yield on_the_run(runs.pause, OPERATOR)
    assert (fresh(run).state, logged("pause")) == ("paused", 1)


@case
def resume(bot):
    runs.pause(run := send(bot), OPERATOR)
    yield on_the_run(runs.resume, OPERATOR)
    assert (fresh(run).state, logged("resume")) == ("sending", 1)


@case
def cancel_beside_pause_and_resume(bot):
    run = send(bot)
    yield [
        call
        for verb in (runs.cancel, runs.pause, runs.resume)
        for call in on_the_run(verb, OPERATOR)[:3]
    ]
    assert (fresh(run).state, logged("cancel")) == ("cancelled", 1)


@case
def retry(bot):
    run = ended_as(bot, "failed")
    counts = yield on_the_run(runs.retry, OPERATOR)
    assert (sum(counts), totals(run), logged("retry")) == (3, {"pending": 3}, 1)


@case
def resend(bot):
    run = ended_as(bot, "unknown")
    counts = yield on_the_run(runs.resend_unknown, OPERATOR, clock.now())
    assert (sum(counts), totals(run), logged("resend")) == (3, {"pending": 3}, 1)


@case
def retry_beside_recall(bot):
    run = ended_as(bot, "failed")
    yield on_the_run(runs.retry, OPERATOR)[:2] + on_the_run(amendments.recall, "key", OPERATOR)[:2]
    assert fresh(run).state in ("finished", "cancelled")


@case
def recall_under_one_key(bot):
    run = send(bot)
    answers = yield on_the_run(amendments.recall, "key", OPERATOR)
    assert {child for child, _is_new in answers} == {run.children.get()}


@case
def correct_under_one_key(bot):
    run = send(bot)
    answers = yield on_the_run(amendments.correct, edited(), "key", OPERATOR)
    assert {child for child, _is_new in answers} == {run.children.get()}


@case
def recalls_beside_corrections(bot):
    run, version = send(bot), edited()
    recalls = [partial(amendments.recall, Run.objects.get(), key, OPERATOR) for key in "abcdefgh"]
    fixes = [partial(amendments.correct, Run.objects.get(), version, k, OPERATOR) for k in "xyz"]
    yield recalls + fixes
    recall, corrections = run.children.get(kind="recall"), run.children.filter(kind="correct")
    assert corrections.count() <= 1
    assert not corrections.filter(pk__gt=recall.pk) and not corrections.filter(state="sending")


@case
def add_a_file(bot):
    campaign, client = make_campaign(bot), api_of(bot)
    path = f"/api/v1/campaigns/{campaign.pk}/files"
    answers = yield [
        partial(client().post, path, {"file": SimpleUploadedFile("a.png", photo())}) for _ in MANY
    ]
    assert {answer.status_code for answer in answers} == {200}
    assert campaign.first_part.attachments.count() == 1


@case
def replace_a_campaign(bot):
    campaign, client = make_campaign(bot), api_of(bot)
    body = {
        "text": "Hi",
        "translations": {"de": "Hallo"},
        "buttons": [{"label": "Go", "value": "https://example.org"}],
    }
    path = f"/api/v1/campaigns/{campaign.pk}"
    answers = yield [partial(client().put, path, body, "application/json") for _ in MANY]
    assert {answer.status_code for answer in answers} == {200}
    assert campaign.first_part.buttons.count() == campaign.first_part.translations.count() == 1


@case
def store_subscribers_in_opposite_orders(bot):
    rows, client = [{"chat_id": n, "tags": [f"t{n % 7}"]} for n in range(1, 200)], api_of(bot)
    path = f"/api/v1/bots/{bot.username}/subscribers"
    answers = yield [
        partial(client().post, path, {"subscribers": rows[::step]}, "application/json")
        for step in (1, -1, 1, -1)
    ]
    assert {answer.status_code for answer in answers} == {200}
    assert (bot.subscribers.count(), bot.tags.count()) == (199, 7)


@case
def migrate_beside_an_opt_out(bot):
    add_people(bot, range(-6, 0), chat_type="group")
    groups, cause = bot.subscribers.filter(chat_type="group"), consent.Cause.now(Route.BOT)
    leavings = [partial(leavers.unsubscribe, group, cause) for group in groups]
    yield leavings + [
        partial(supergroups.migrate, bot, group.chat_id, group.chat_id - 10**12) for group in groups
    ]
    assert groups.filter(subscribed=False, chat_id__lt=-(10**12)).count() == 6


@case
def opt_outs_beside_a_senders_record(bot):
    add_people(bot, range(4, 9))
    sender = Hand(bot)
    send(bot)
    for _ in range(2):
        sender.send()
    sender.let_time_pass()
    send(bot)
    sender.send()
    bot.telegram.configure(chats={n: {"state": "blocked"} for n in range(2, 9)})
    results, cause = sender.post(sender.claim()), consent.Cause.now(Route.BOT)
    people = bot.subscribers.filter(chat_id__gt=1)
    yield [
        partial(sender.record, results),
        *(partial(leavers.unsubscribe, one, cause) for one in people),
    ]
    assert not people.filter(subscribed=True).exists()
    assert sum(run.unsubscribes + run.blocks for run in bot.runs.all()) == 7


@case
def erase(bot):
    send(bot)
    yield [partial(person_erasure.erase, Subscriber.objects.get(chat_id=1), OPERATOR) for _ in MANY]
    assert (bot.subscribers.count(), logged("erase")) == (2, 1)


@case
def request_approval(bot):
    campaign, asker = make_campaign(bot), Actor(Route.ADMIN, make_staff())
    answers = yield [partial(approvals.request, campaign, asker) for _ in MANY]
    assert set(answers) == {Approval.objects.get()}


@case
def decide(bot):
    approvals.request(make_campaign(bot), Actor(Route.ADMIN, make_staff()))
    decider = Actor(Route.ADMIN, make_staff())
    yield [partial(approvals.decide, Approval.objects.get(), decider, n % 2, "Why") for n in MANY]
    decision = AuditEntry.objects.get(action__in=("approve", "reject"))
    assert Approval.objects.get().state.startswith(decision.action)


@case
def add_a_schedule(bot):
    make_campaign(bot)
    new = [Schedule(campaign=Campaign.objects.get()) for _ in MANY]
    answers = yield [partial(schedules.add_unless_present, row, DAILY, OPERATOR) for row in new]
    assert set(answers) == {Schedule.objects.get()}


@case
def skip_an_occurrence(bot):
    schedules.save(schedule := Schedule(campaign=make_campaign(bot)), DAILY, OPERATOR)
    yield [
        partial(schedules.skip, Schedule.objects.get(), schedule.next_due_at, OPERATOR)
        for _ in MANY
    ]
    assert schedule.occurrences.count() == 1


@case
def fire_a_schedule(bot):
    schedules.save(schedule := Schedule(campaign=make_campaign(bot)), DAILY, OPERATOR)
    Schedule.objects.update(next_due_at=clock.now(), next_start_at=clock.now())
    yield [partial(firing.fire, schedule.pk) for _ in MANY]
    assert schedule.occurrences.get().run == Run.objects.get()


@case
def delete_a_schedule(bot):
    schedules.save(stale := Schedule(campaign=make_campaign(bot)), DAILY, OPERATOR)
    yield [partial(schedules.delete, Schedule.objects.get(), OPERATOR) for _ in MANY]
    assert AuditEntry.objects.filter(detail__startswith="Deleted").count() == 1
    with pytest.raises(Refusal, match="has been deleted"):
        schedules.save(stale, DAILY, OPERATOR)


@pytest.mark.parametrize("race", CASES)
def test_at_once(bot, race):
    steps = race(bot)

    answers = at_once(*next(steps))

    with pytest.raises(StopIteration):
        steps.send(answers)
