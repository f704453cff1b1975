"""All that a busy install holds after two years, around the people of `two_years`.

Fifty series have gone out every day, half by a schedule and half by a program. The other campaigns
went once. A digest has a year of runs to one person in fifty, and the latest campaigns went to
everyone. Runs of over 180 days ago are cleaned up, but for the digest's, which a segment names.
"""

import json
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from django.db import connection

from benchmarks.history import days_ago, sql, writing_in_bulk
from benchmarks.measuring import TEXT, bench_bot
from benchmarks.two_years import DAYS, add_people
from broadcasts.composing import versions
from broadcasts.models import Campaign, Part, Run, Schedule, Version
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock, name_index
from subscribers.models import Bot, Segment, Tag
from tests.harness.data import make_campaign

PEOPLE, CAMPAIGNS, SERIES = 200_000, 2000, 52
_TO_EVERYONE, _SMALL_RUN, _EVENTS_EACH = 2, 36, 10
_COLUMNS = "run_id, subscriber_id, chat_id, due_at, at, state, reason, attempts, message_ids"


@dataclass
class OldInstall:
    bot: Bot
    missed_digest: Segment
    run_to_everyone: Run
    everyone: Tag


def build(people=PEOPLE):
    """In an empty database, where people's ids are their chat ids."""
    bot = bench_bot(0)
    with writing_in_bulk(max(people, CAMPAIGNS)):
        add_people(bot, people)
        everyone = _add_tags(bot)
        digest, *others = _add_campaigns(bot)
        _add_runs(digest, others[:SERIES], others[SERIES:], people)
        large = list(Run.objects.filter(campaign__in=others[-_TO_EVERYONE:]))
        _add_deliveries(digest, large, people)
        _add_clicks(large, people)
        _add_events(bot, people)
        name_index.install()
    for hour, campaign in enumerate([digest, *others[: SERIES // 2]]):
        rule = Rule(ZoneInfo("UTC"), cron=f"0 {(clock.now().hour + 2 + hour % 20) % 24} * * *")
        schedules.save(Schedule(campaign=campaign), rule, OPERATOR)
    sql(
        "INSERT INTO broadcasts_occurrence (schedule_id, due_at, outcome, detail, run_id) "
        "SELECT s.id, started_at, 'started', '', r.id FROM broadcasts_run r "
        "JOIN broadcasts_schedule s USING (campaign_id)"
    )
    missed = {"field": "campaign", "operator": "missed", "value": str(digest.pk)}
    sent = {"field": "sent", "operator": "at_least", "count": "3", "value": "90"}
    bot.segments.create(name="Sent", conditions=[sent])
    return OldInstall(
        bot, bot.segments.create(name="Missed", conditions=[missed]), large[-1], everyone
    )


def _add_tags(bot):
    for every in range(20, 0, -1):
        tag = bot.tags.create(name=f"one in {every * every}")
        sql(
            f"INSERT INTO subscribers_tagging (subscriber_id, tag_id) SELECT id, {tag.pk} "
            f"FROM subscribers_subscriber WHERE id % {every * every} = 0"
        )
    return tag


def _add_campaigns(bot):
    first = make_campaign(bot, TEXT, name="Digest", goal_event="purchase")
    version = versions.store(versions.draft(first))
    others = Campaign.objects.bulk_create(
        Campaign(bot=bot, name=f"Campaign {n}", goal_event="purchase") for n in range(1, CAMPAIGNS)
    )
    Part.objects.bulk_create(Part(campaign=each, text=TEXT) for each in others)
    content = {name: getattr(version, name) for name in ("message", "audience", "rules", "digest")}
    Version.objects.bulk_create(Version(campaign=each, **content) for each in others)
    sql(
        "UPDATE broadcasts_campaign SET published_id = "
        "(SELECT id FROM broadcasts_version WHERE campaign_id = broadcasts_campaign.id) "
        f"WHERE id <= {others[SERIES - 1].pk}"
    )
    return list(Campaign.objects.order_by("pk"))


def _add_runs(digest, series, singles, people):
    """Each is a copy of one model run, and their ids rise with their times."""
    model = Run.objects.create(
        key="model",
        bot=digest.bot,
        campaign=digest,
        version=digest.published,
        state="finished",
        started_at=clock.now(),
        planned=True,
    )
    by_program = f"v.campaign_id BETWEEN {series[SERIES // 2].pk} AND {series[-1].pk}"
    size = (
        f"CASE WHEN v.campaign_id = {digest.pk} THEN {people // 50} "
        f"WHEN v.campaign_id >= {singles[-_TO_EVERYONE].pk} THEN {people} ELSE {_SMALL_RUN} END"
    )
    totals = f"""'[["sent", "", ' || {size} || ']]'"""
    age = "n + (v.campaign_id % 20) / 24.0"
    own = {
        "key": "'run ' || v.id || ' ' || n",
        "campaign_id": "v.campaign_id",
        "version_id": "v.id",
        "mode": f"CASE WHEN {by_program} THEN 'ordinary' ELSE '' END",
        "route": f"CASE WHEN {by_program} THEN 'api' ELSE 'schedule' END",
        "started_at": days_ago(age),
        "ended_at": days_ago(f"{age} - 0.01"),
        "recipients": size,
        "sent": size,
        "totals": totals if connection.vendor == "sqlite" else f"({totals})::jsonb",
        "cleaned": f"n > 180 AND v.campaign_id <> {digest.pk}",
    }
    columns = {f.column: own.get(f.column, f'r."{f.column}"') for f in Run._meta.fields[1:]}
    day_of_single = f"1 + ({singles[-1].pk} - v.campaign_id) * {DAYS} / {len(singles)}"
    sql(
        f"INSERT INTO broadcasts_run ({', '.join(map(json.dumps, columns))}) "
        f"SELECT {', '.join(columns.values())} "
        "FROM broadcasts_run r, broadcasts_version v, numbers "
        f"WHERE r.id = {model.pk} AND n <= {DAYS} AND CASE WHEN v.campaign_id = {digest.pk} "
        f"THEN n <= 365 WHEN v.campaign_id <= {series[-1].pk} THEN true "
        f"ELSE n = {day_of_single} END ORDER BY n DESC, v.id"
    )
    model.delete()


def _add_deliveries(digest, large, people):
    """The digest never gets through to one in ten of its readers."""

    def add(runs, person, most, has_failed="false"):
        sql(
            f"INSERT INTO broadcasts_delivery ({_COLUMNS}) SELECT r.id, {person}, {person}, "
            f"started_at, started_at, CASE WHEN {has_failed} THEN 'failed' ELSE 'sent' END, "
            f"CASE WHEN {has_failed} THEN 'bad_values' ELSE '' END, 1, '[1]' "
            f"FROM broadcasts_run r CROSS JOIN numbers WHERE {runs} AND n <= {most} "
            "ORDER BY r.id, n"
        )

    add(f"campaign_id = {digest.pk}", "n * 50 - 1", people // 50, "n % 10 = 0")
    add(f"NOT cleaned AND recipients = {_SMALL_RUN}", _someone("r.id", people), _SMALL_RUN)
    add(f"r.id >= {large[0].pk} AND recipients = {people}", "n", people)


def _add_clicks(large, people):
    sql(
        "INSERT INTO broadcasts_link (run_id, address) "
        "SELECT id, 'https://example.org/' || id FROM broadcasts_run"
    )
    person = _someone("r.id", people)
    sql(
        "INSERT INTO broadcasts_click (link_id, subscriber_id, stand_in, count, first_at) "
        f"SELECT l.id, CASE WHEN NOT cleaned THEN {person} END, CASE WHEN cleaned THEN n END, 1, "
        "started_at FROM broadcasts_link l JOIN broadcasts_run r ON r.id = l.run_id "
        f"CROSS JOIN numbers WHERE recipients = {_SMALL_RUN} AND n <= {_SMALL_RUN}"
    )
    for run in large:
        for every in (1, 2):
            link = run.links.create(address=f"https://example.org/offer/{every}")
            sql(
                "INSERT INTO broadcasts_click (link_id, subscriber_id, count, first_at) "
                f"SELECT {link.pk}, n, 1, {days_ago(1)} FROM numbers "
                f"WHERE n <= {people} AND n % {every} = 0"
            )
    when = days_ago("id % 100")
    sql(
        f"UPDATE subscribers_subscriber SET clicked_at = {when}, active_at = {when} "
        "WHERE id % 3 = 0"
    )


def _add_events(bot, people):
    for name in ("purchase", "visit", "refund"):
        bot.event_names.create(name=name)
    for turn in range(_EVENTS_EACH):
        age = f"365 * (1 - ({turn} + 1.0 * n / {people}) / {_EVENTS_EACH})"
        sql(
            "INSERT INTO subscribers_event "
            "(bot_id, subscriber_id, name, data, at, key_digest, request_hash) "
            f"SELECT {bot.pk}, n, CASE WHEN n = 1 THEN 'refund' WHEN (n + {turn}) % 9 = 0 "
            f"THEN 'purchase' ELSE 'visit' END, '{{}}', {days_ago(age)}, "
            f"'{turn} ' || (1000000 + n), '' FROM numbers WHERE n <= {people}"
        )


def _someone(run_id, people):
    """SQL for the id of the run's `n`th recipient."""
    return f"(1 + ({run_id} * {_SMALL_RUN} + n) % {people})"
