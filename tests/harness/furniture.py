from datetime import timedelta
from io import BytesIO
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from django.core.files.base import ContentFile
from django.utils.html import escape

from broadcasts.campaigns import connect_links, direct, direct_batches, events, recipient_lists
from broadcasts.composing import feed_data
from broadcasts.features.automations import enrolment_store
from broadcasts.features.hooks import hooks
from broadcasts.lists.reading import Choices
from broadcasts.models import AuditEntry, Conversation, Hook, Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import api_keys, approvals
from broadcasts.team.actors import Actor
from subscribers import attributes, clock
from subscribers.models import Channel, Import, Route
from tests.harness.automations import DAY, Question, automation
from tests.harness.data import add_people, make_bot, make_campaign, make_staff, start
from tests.harness.files import attach, photo


def furnished(mark, bot=None):
    """One row of every kind that has a page, each named with `mark`.

    `others` has further rows, each with the routes that it is to be walked on.
    """
    bot = bot or make_bot(name=mark, updates="poll")
    actor, number = Actor(Route.ADMIN, make_staff()), bot.subscribers.count() + 1
    attributes.register(bot, ["note"])
    add_people(bot, [number], first_name=mark, source=mark, attributes={"note": mark})
    subscriber = bot.subscribers.get(chat_id=number)
    subscriber.tags.add(tag := bot.tags.create(name=f"{mark}{number}"))
    condition = {"field": "source", "operator": "is", "value": mark}
    segment = bot.segments.create(name=mark, conditions=[condition])
    campaign = make_campaign(bot, "Hi {{ first_name }}", name=mark)
    campaign.first_part.buttons.create(label=mark, value="https://example.org")
    attach(campaign, photo())
    run = start(campaign, actor)
    run.deliveries.update(state="failed", reason="refused", detail=mark, version=run.version)
    schedule = Schedule(campaign=campaign)
    schedules.save(schedule, Rule(ZoneInfo("UTC"), cron="0 9 * * *"), actor)
    schedule.occurrences.create(due_at=clock.now() - timedelta(hours=1), outcome="missed")
    # Refused before any request is made, since it is no web address.
    schedule.feed = campaign.feeds.create(
        address=f"feed:{mark}", due_at=clock.now() + timedelta(days=9), about={"title": mark}
    )
    schedule.save(update_fields=["feed"])
    item = feed_data.EXAMPLE["item"] | {"title": mark}
    for state in ("waiting", "held"):
        schedule.feed.items.create(state=state, data=item, found_at=clock.now())
    hooks.new_secret(campaign, actor)
    Hook.objects.filter(campaign=campaign).update(last_body={"note": mark}, called_at=clock.now())
    direct.send(campaign, direct_batches.Order(f"{mark}{number}", number, {"note": mark}), actor)
    events.record(subscriber, "purchase", f"{mark}{number}", actor, {"note": mark})
    series = automation(bot, DAY, "Hi", Question(escape(mark), store="note"), name=mark)
    enrolment_store.enrol(series, [subscriber.pk])
    job = Import.objects.create(
        bot=bot,
        file=ContentFile("chat_id\n12345", "f"),
        file_name=mark,
        header=[mark],
        roles=["chat_id"],
        examples=[[mark]],
    )
    job.rejected_rows.create(line=1, reason=mark, cells=[mark])
    rows = [bot, subscriber, tag, segment, campaign, run, schedule, job]
    rows += [bot.attributes.create(name=f"{mark}{number}")]
    rows += [series, subscriber.enrolments.get()]
    rows += [run.deliveries.last(), approvals.request(campaign, actor)]
    rows += [bot.links.create(code=f"code{number}"), AuditEntry.objects.last()]
    rows += [api_keys.create(mark, [bot], ["read"], actor)[0]]
    # Switched off, so that nothing is ever called.
    hook = bot.webhooks.create(url=f"https://shop.invalid/{mark}", topics=["consent"], active=False)
    times = {"created_at": clock.now(), "due_at": clock.now()}
    failed = {"state": "failed", "status": 500, "attempts": 8, **times}
    rows += [hook, hook.calls.create(event="test", body={"note": mark}, **failed)]
    now = clock.now()
    talk = Conversation.objects.create(bot=bot, subscriber=subscriber, is_open=True, written_at=now)
    words = {"text": mark, "first_text": mark, "quoted": mark, "file_name": mark}
    talk.incoming.create(bot=bot, at=now, kind="document", file_state="failed", run=run, **words)
    # Not in use, so that it is in no audience.
    channel = Channel.objects.create(
        bot=bot, chat_id=-number, chat_type="group", first_name=mark, subscribed=False
    )
    channel.member_counts.create(day=now.date(), members=5)
    rows += [talk, channel]
    connect_links.make(bot, [connect_links.Person(f"id{number}", {"note": mark})], 24, actor)
    listed, sent_list = (_with_a_list(subscriber, mark, actor) for _ in range(2))
    article = _article_and_quiz(bot, mark, control=50, goal_event="purchase")
    others = {
        listed: "change send upload_list remove_list list_rows list_preview export_list",
        start(sent_list, actor): "change",
        article: "change send",
        start(article, actor): "change control_group",
    }
    return SimpleNamespace(worker=bot, others=others, **{row._meta.model_name: row for row in rows})


def _with_a_list(subscriber, mark, actor):
    campaign = make_campaign(subscriber.bot, "Pay {{ data.amount }}", name=mark)
    sheet = f"chat_id,Amount\n{subscriber.chat_id},{mark}\n999999,{mark}"
    recipient_lists.upload(campaign, BytesIO(sheet.encode()), f"{mark}.csv", Choices(), actor)
    return campaign


def _article_and_quiz(bot, mark, **fields):
    text = f"<h1>{escape(mark)}</h1><table><tr><th>Day</th></tr><tr><td>Monday</td></tr></table>"
    campaign = make_campaign(bot, text, name=mark, article=True, **fields)
    quiz = campaign.parts.create(position=1, text="Which day?", explanation=escape(mark))
    for label in (mark, "Friday"):
        quiz.buttons.create(kind="option", label=label, correct=label == mark)
    return campaign
