"""The list of features, and the table in which each says what it adds to the core."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from django.db.models import Model, QuerySet
    from django.http import HttpRequest

    from broadcasts.admin.frame.pages import Response, Tool
    from broadcasts.bot.connections import Connection
    from broadcasts.botapi.json_types import Json
    from broadcasts.maintenance.retention import Emptied, Folder
    from broadcasts.models import Automation, Campaign, Run, Schedule, Update, Version
    from broadcasts.reporting.direct_outcomes import Outcome
    from broadcasts.scheduling.schedules import FeedChoice
    from subscribers import consent, segments, tagging
    from subscribers.labels import Label
    from subscribers.models import Attribute, Bot, Event, SignUpLink, Subscriber

    Column = tuple[QuerySet[Model], str]
    ToDelete = Iterable[QuerySet[Model]] | None
    Responder = Callable[[Subscriber, datetime], bool]
    AnswerTaker = Callable[[Subscriber, Json, datetime], bool]  # whether the message was one

# They take their turns in this order, wherever several add to one entry of the table.
NAMES = (
    "inbox",  # which must see a failed reply to a keyword before its automation moves on
    "automations",
    "channels",
    "control",
    "experiments",
    "feeds",
    "hooks",
    "lists",
    "newsletters",
    "overview",
    "questions",
    "webhooks",
)
PACKAGES = [f"broadcasts.features.{name}" for name in NAMES]


class Gauge(NamedTuple):
    name: str
    text: str
    labels: str  # parted by spaces
    rows: Iterable[tuple]  # the labels' values, and then the number


class UpdateHandler(NamedTuple):
    kind: str  # the key of an update's content, such as `message`
    handle: Callable[[Update, Json], None]
    applies: Callable[[Json], bool] = bool


class BatchHandler(NamedTuple):
    """A handler for updates that come in waves. Those of one bot share a transaction."""

    applies: Callable[[Update], bool]
    handle: Callable[[Sequence[Update]], None]


class MenuEntry(NamedTuple):
    title: Label
    icon: str
    model: type[Model]
    inner_list: type[Model] | None = None  # which is reached from this one, and has no entry
    is_shown: Callable[[HttpRequest], bool] | None = None  # besides the right to view it
    counter: Callable[[HttpRequest], str] | None = None
    pages: tuple[str, ...] = ()  # if it leads to the first of these of the model's, not to its list


# The variables of the core's templates that list cards.
Slot = Literal[
    "home_cards",
    "run_verdicts",  # above a run's figures
    "run_cards",
    "direct_cards",
    "direct_figures",
    "subscriber_cards",
    "schedule_notes",
    "schedule_fields",
]


class Card(NamedTuple):
    """A template that a page of the core includes."""

    slot: Slot
    template: str
    context: Callable[[Any], Mapping[str, object]] | None = None  # given the page's subject


@dataclass(frozen=True)
class Feature:
    """A feature's `feature.py` holds one as `FEATURE`, and no logic."""

    # maintenance/sweep.py
    sweep_steps: Sequence[Callable[[datetime], None]] = ()
    open_run_steps: Sequence[Callable[[Run, datetime], None]] = ()
    # maintenance/clock_steps.py
    timers: Sequence[Column] = ()
    clock_set_back: Sequence[Callable[[datetime, timedelta], None]] = ()
    # maintenance/cleanup.py and retention.py
    obsolete: Sequence[Callable[[datetime], ToDelete]] = ()  # given the present time
    past_retention: Sequence[Callable[[datetime], ToDelete]] = ()  # given the retention's limit
    run_cleaners: Sequence[Callable[[Run], ToDelete]] = ()  # before its deliveries go
    before_cleanup: Sequence[tuple[type[Model], Callable[[Any], None]]] = ()  # given a batch
    tables: Sequence[tuple[str, Emptied]] = ()
    folders: Sequence[Folder] = ()
    # maintenance/person_erasure.py
    redacted_columns: Sequence[Callable[[int], Iterable[Column]]] = ()  # given a bot's id
    erasure_steps: Sequence[Callable[[Subscriber, str], None]] = ()  # given the actor's route
    # Given an external id. One may return whether it found anything.
    id_erasure_steps: Sequence[Callable[[Bot, str], bool | None]] = ()
    # maintenance/restored_backups.py, campaigns/references.py, rotate_key and monitoring/metrics.py
    restore_steps: Sequence[Callable[[], None]] = ()
    deletion_checks: Sequence[tuple[type[Model], Callable[[Any], None]]] = ()  # which refuse
    key_rotation_steps: Sequence[Callable[[], None]] = ()
    metrics: Sequence[Callable[[], Iterable[Gauge]]] = ()

    # bot/updates.py: the first that applies gets the update, and the core's come last.
    batch_handlers: Sequence[BatchHandler] = ()
    update_handlers: Sequence[UpdateHandler] = ()
    # bot/join_requests.py and commands.py. A `bool` that is returned says that a reply follows.
    greeters: Sequence[Callable[[Subscriber, datetime, bool, SignUpLink | None], bool]] = ()
    responders: Sequence[Callable[[Bot, str], Responder | None]] = ()
    answer_takers: Sequence[Callable[[Bot, int], AnswerTaker | None]] = ()  # given a chat's id
    menu_commands: Sequence[Callable[[Bot], Iterable[tuple[str, str]]]] = ()  # with descriptions
    message_listeners: Sequence[Callable[[Update, Json, Subscriber, bool], None]] = ()

    # Each hears of a change inside its transaction.
    consent_listeners: Sequence[Callable[[consent.Change], None]] = ()
    connection_listeners: Sequence[Callable[[Connection], None]] = ()
    tag_listeners: Sequence[Callable[[Collection[tagging.Pair], tagging.Origin], None]] = ()
    detail_listeners: Sequence[Callable[[int, Collection[int]], None]] = ()
    zone_listeners: Sequence[Callable[[Bot], None]] = ()
    event_listeners: Sequence[Callable[[Sequence[Event]], None]] = ()
    run_listeners: Sequence[Callable[[Run], None]] = ()  # when it is paused or ends
    outcome_listeners: Sequence[Callable[[Sequence[Outcome]], None]] = ()
    awaits_outcomes: Sequence[Callable[[int], bool]] = ()  # of a bot's new direct messages

    # campaigns/ and team/
    sends_campaign: Sequence[Callable[[Campaign], bool]] = ()  # that is, its published version
    attribute_users: Sequence[Callable[[Attribute], Iterable[Model]]] = ()
    # Before it is renamed, with the new name, or deleted, with none.
    attribute_listeners: Sequence[Callable[[Attribute, str], None]] = ()
    publish_checks: Sequence[Callable[[Version], None]] = ()  # which refuse
    approval_notes: Sequence[Callable[[Campaign], Iterable[str]]] = ()
    # scheduling/
    feed_choosers: Sequence[Callable[[str, Campaign | None], FeedChoice]] = ()
    schedule_starting: Sequence[Callable[[Schedule, bool], None]] = ()  # True if staff resume it
    schedules_changed: Sequence[Callable[[Campaign], None]] = ()
    # campaigns/conditions.py and reporting/forecast.py
    segment_fields: Sequence[tuple[str, segments.Field]] = ()
    campaign_operators: Sequence[tuple[str, segments.Operator]] = ()
    # Each is given how many people get the version first.
    forecast_warnings: Sequence[Callable[[Version, int], Iterable[str]]] = ()

    # admin/frame/navigation.py: each stands above the core's entry for that model.
    menu_entries: Sequence[tuple[type[Model], MenuEntry]] = ()
    # admin/home.py
    notices: Sequence[Callable[[QuerySet[Bot], datetime], Iterable[Tool]]] = ()
    # admin/frame/additions.py. A view is marked with `page`, and its name is its route's.
    cards: Sequence[Card] = ()
    tools: Sequence[tuple[type[Model], Callable[[Any], Iterable[Tool]]]] = ()  # given a row
    views: Sequence[tuple[type[Model], Sequence[Callable[..., Response]]]] = ()
    # admin/forms/bots.py: what would stop, and why, if a bot's changed settings were saved.
    bot_change_checks: Sequence[Callable[[Bot], Iterable[tuple[Automation, str]]]] = ()
    # admin/stopped_programs.py
    stopped_programs: Sequence[Callable[[Collection[Bot]], Iterable[Tool]]] = ()


@cache
def added() -> Feature:
    """What all the features add, as one table."""
    tables = [module.FEATURE for module in modules("feature")]
    entries = {
        field.name: [entry for table in tables for entry in getattr(table, field.name)]
        for field in fields(Feature)
    }
    return Feature(**entries)


def modules(name: str) -> list[ModuleType]:
    """Each feature's module of that name, such as `admin`, `api` or `tasks`, if it has one."""
    paths = (f"{package}.{name}" for package in PACKAGES)
    return [import_module(path) for path in paths if find_spec(path)]
