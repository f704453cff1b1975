"""The inbox and a conversation at a million messages, which are written by SQL."""

import os
from functools import partial

from benchmarks.history import sql
from benchmarks.measuring import TEXT, bench_bot, figure, seconds_for
from broadcasts.models import Conversation, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import lifecycle
from tests.harness.data import fresh, make_staff, send
from tests.harness.staff import Staff

MESSAGES = int(os.environ.get("MESSAGES", "1000000"))
PEOPLE = MESSAGES // 10
LONGEST = MESSAGES // 100  # the messages of one conversation, besides its usual ten


def pages(install, repeats):
    bot, run, colleague = _large_inbox()
    install.up()
    staff, talks = Staff(install), bot.conversations.order_by("pk")
    paths = {
        "inbox": address(Conversation),
        "of one bot": address(Conversation, bot=bot.pk),
        "of one assignee": address(Conversation, assignee=colleague.pk),
        "closed conversations": address(Conversation, state="closed"),
        "search of the open ones": address(Conversation, q="order"),
        "search of all for a common word": address(Conversation, q="order", state="all"),
        "search of all for a rare word": address(Conversation, q=f"№{PEOPLE}.", state="all"),
        "search of all that finds nothing": address(Conversation, q="nothing", state="all"),
        "the replies to a run": address(Conversation, run=run.pk, state="all"),
        "that run's report": address(run),
        "a conversation": address(talks.last()),
        f"one of {LONGEST:,} messages": address(talks.first()),
    }
    for label, path in paths.items():
        page = staff.get(path).raise_for_status().text
        assert ("Nothing matches" in page) == ("nothing" in label), label
        times = [1000 * seconds_for(partial(staff.get, path)) for _ in range(repeats)]
        yield figure(label, times, "ms", most=500)


def _large_inbox():
    """One conversation in ten is open, and one in five answers the run that everybody got."""
    bot, colleague = bench_bot(0), make_staff("Support")
    sql("SET session_replication_role = replica")  # skips checking millions of foreign keys
    sql(
        "INSERT INTO subscribers_subscriber (bot_id, chat_id, chat_type, first_name, last_name, "
        "username, language, time_zone, source, attributes, subscribed, reachability, joined_at, "
        "joined_by) SELECT %s, n, 'private', 'Sample', n, 'user_' || n, 'en', '', '', '{}', true, "
        "'reachable', now(), 'import' FROM generate_series(1, %s) n",
        bot.pk,
        PEOPLE,
    )
    run = _finished_run(bot)
    sql(
        "INSERT INTO broadcasts_conversation (bot_id, subscriber_id, is_open, assignee_id, "
        "written_at, notice_due) SELECT bot_id, id, chat_id %% 10 = 0, "
        "CASE WHEN chat_id %% 50 = 0 THEN %s END, now() - chat_id * interval '1 second', false "
        "FROM subscribers_subscriber ORDER BY id",
        colleague.pk,
    )
    first = bot.conversations.earliest("pk").pk
    sql(
        "INSERT INTO broadcasts_incoming (bot_id, conversation_id, message_id, at, kind, text, "
        "searched, first_text, edit_id, quoted, run_id, is_acknowledged, dropped_after, "
        "file_state, file_id, file_unique_id, file_name, file_size, file_path, attempts) "
        "SELECT %s, %s + CASE WHEN n > %s THEN 0 ELSE n %% %s END, n, "
        "now() - (%s - n) * interval '1 second', 'text', words, lower(words), '', 0, '', "
        "CASE WHEN n <= %s THEN %s END, false, 0, '', '', '', '', 0, '', 0 "
        "FROM generate_series(1, %s) n, "
        "LATERAL (SELECT 'Hello, I have paid but cannot find my order №' || n || '.') w(words)",
        *(bot.pk, first, MESSAGES, PEOPLE, MESSAGES + LONGEST),
        *(PEOPLE // 5, run.pk, MESSAGES + LONGEST),
    )
    sql("SET session_replication_role = DEFAULT")
    sql("VACUUM ANALYZE")
    sql("CHECKPOINT")
    return bot, run, colleague


def _finished_run(bot):
    run = fresh(send(bot, TEXT))
    sql("DELETE FROM broadcasts_delivery")
    sql(
        "INSERT INTO broadcasts_delivery "
        "(run_id, subscriber_id, chat_id, due_at, state, at, attempts, message_ids) "
        "SELECT %s, id, chat_id, now(), 'sent', now(), 1, '[1]' FROM subscribers_subscriber",
        run.pk,
    )
    Run.objects.filter(pk=run.pk).update(planned=True, recipients=PEOPLE, sent=PEOPLE)
    lifecycle.end_if_done(fresh(run))
    return run
