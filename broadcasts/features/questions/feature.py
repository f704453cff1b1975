from functools import partial

from broadcasts.campaigns import references
from broadcasts.features.questions import (
    answer_tags,
    conditions,
    maintenance,
    metrics,
    pages,
    taps,
    votes,
)
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import Campaign, Run
from broadcasts.registry import BatchHandler, Card, Feature, UpdateHandler

FEATURE = Feature(
    sweep_steps=[votes.catch_up],
    run_cleaners=[maintenance.clean_run],
    tables=[
        *tables(Emptied.ON_ERASURE, broadcasts="Answer"),  # segments read it, as they do a tag
        *tables(Emptied.ON_ERASURE | Emptied.WHEN_DONE, broadcasts="EarlyVote"),
        *tables(Emptied.HOLDS_NOBODY, broadcasts="SentPoll"),
    ],
    erasure_steps=[maintenance.erase],
    deletion_checks=[(Campaign, partial(references.require_no_condition, conditions.NAME))],
    batch_handlers=[BatchHandler(taps.is_one, taps.tapped)],
    update_handlers=[
        UpdateHandler("poll_answer", votes.handle_vote),
        UpdateHandler("poll", votes.handle_vote),
    ],
    tag_listeners=[answer_tags.gained_anew],
    segment_fields=[(conditions.NAME, conditions.FIELD)],
    campaign_operators=list(conditions.CAMPAIGN_OPERATORS.items()),
    metrics=[metrics.gauges],
    cards=[
        Card("run_cards", "questions/chart", pages.chart),
        Card("direct_cards", "questions/chart", pages.direct_chart),
    ],
    tools=[(Run, pages.run_tools)],
    views=[(Run, [pages.answers, pages.export_answers])],
)
