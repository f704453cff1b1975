"""A bot with two years of history, written by SQL.

People join evenly, by twenty links. A quarter leave, and some of those return. Each week's run
reaches whoever had joined, and some of them click, answer and buy. Only the latest runs keep their
deliveries, as after a clean-up.
"""

from datetime import timedelta

from benchmarks.history import PEOPLE, days_ago, sql, writing_in_bulk
from benchmarks.measuring import TEXT, bench_bot
from broadcasts.composing import versions
from broadcasts.models import Run
from subscribers import clock
from tests.harness.data import make_campaign

DAYS, LINKS = 730, 20

# Those who had joined by the run's start, and had not left. Chat ids count up from 1.
_REACHED = "FROM subscribers_subscriber WHERE joined_at < %s AND subscribed"


def bot_with_history(people=PEOPLE, runs_with_deliveries=1):
    """One campaign that goes to everyone each week. It needs PostgreSQL."""
    bot = bench_bot(0, 1000)
    with writing_in_bulk(people):
        add_people(bot, people)
        campaign = make_campaign(bot, TEXT, goal_event="purchase")
        version = versions.store(versions.draft(campaign))
        for week in reversed(range(DAYS // 7)):
            _add_run(version, week, people, has_deliveries=week < runs_with_deliveries)
    return bot


def add_people(bot, people):
    for number in range(LINKS):
        bot.links.create(code=f"link{number}")
    age = f"{DAYS} * (1 - 1.0 * chat_id / {people})"
    sql(
        "INSERT INTO subscribers_subscriber (bot_id, chat_id, chat_type, first_name, last_name, "
        "username, language, time_zone, source, attributes, subscribed, reachability, joined_at, "
        f"joined_by) SELECT {bot.pk}, chat_id, 'private', 'Ada', '', 'user_' || chat_id, 'en', '', "
        "'link' || (chat_id % 23), '{}', chat_id % 4 <> 0 OR chat_id % 20 = 0, 'reachable', "
        f"{days_ago(age)}, 'bot' FROM (SELECT n AS chat_id FROM numbers WHERE n <= {people}) chats"
    )
    for kind, every, days in (("subscribed", 1, 0), ("unsubscribed", 4, 1), ("subscribed", 20, 2)):
        then = f"{age} - {days} * (1 + chat_id % 61)"
        sql(
            "INSERT INTO subscribers_consentevent (subscriber_id, subject, kind, detail, route, "
            f"changed, at) SELECT id, 'subscribed', '{kind}', '', 'bot', true, "
            f"{days_ago(f'CASE WHEN {then} > 0 THEN {then} ELSE 0 END')} "
            f"FROM subscribers_subscriber WHERE chat_id % {every} = 0"
        )


def _add_run(version, week, people, has_deliveries):
    campaign, start = version.campaign, clock.now() - timedelta(weeks=week, days=1)
    sent = int(0.8 * people * (1 - (7 * week + 1) / DAYS))
    run = Run.objects.create(
        key=f"week {week}",
        bot=campaign.bot,
        campaign=campaign,
        version=version,
        route="schedule",
        state="finished",
        started_at=start,
        ended_at=start + timedelta(minutes=20),
        planned=True,
        recipients=sent,
        sent=sent,
        unsubscribes=sent // 500,
        blocks=sent // 800,
    )
    link = run.links.create(address="https://example.org")

    def one_in(every, columns, *values):
        """Looked up by their chat ids, which spares each run a scan of everyone."""
        numbers = f"generate_series({1 + week % every}, {int(sent / 0.8)}, {every})"
        chosen = f"{_REACHED} AND bot_id = %s AND chat_id = ANY(ARRAY(SELECT {numbers}))"
        sql(f"INSERT INTO {columns} {chosen}", *values, start, campaign.bot_id)

    one_in(
        23,
        "broadcasts_click (link_id, subscriber_id, count, first_at) SELECT %s, id, 1, %s",
        *(link.pk, start),
    )
    one_in(
        230,
        "broadcasts_goalcredit (run_id, delivery_id, subscriber_id, name, value, after_click, at) "
        "SELECT %s, id, id, 'purchase', 19.5, true, %s",
        *(run.pk, start),
    )
    if week % 8 == 0:
        one_in(
            29,
            "broadcasts_answer (run_id, delivery_id, question, voter, name, values, keys, tag_ids, "
            "tap_ids, is_relayed, at) SELECT %s, id, %s, chat_id, '', '[\"yes\"]', 'yes', '[]', "
            "'[]', false, %s",
            *(run.pk, f"week {week}", start),
        )
    if has_deliveries:
        sql(
            "INSERT INTO broadcasts_delivery (run_id, subscriber_id, chat_id, due_at, state, at, "
            f"attempts, message_ids) SELECT %s, id, chat_id, %s, 'sent', %s, 1, '[1]' {_REACHED}",
            *(run.pk, start, start, start),
        )
