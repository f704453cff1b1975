"""The home page: what needs attention, what is sending, what is next, and the first steps."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from broadcasts import registry
from broadcasts.admin import admission, campaign_states, stopped_programs
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.pages import Tool, actor_of, allowed, user_of
from broadcasts.campaigns import amendments
from broadcasts.campaigns.send_checks import may_send_such
from broadcasts.models import (
    Approval,
    Campaign,
    Delivery,
    Occurrence,
    Reason,
    Run,
    Schedule,
)
from broadcasts.monitoring import workers
from broadcasts.reporting import confidentiality, run_status
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import beat_rows, outlook
from broadcasts.scheduling.coming_times import Entry
from broadcasts.scheduling.outlook import Outlook
from broadcasts.team import descriptions
from broadcasts.team.actors import Actor
from subscribers import clock, phrases
from subscribers.models import Bot, Import, Subscriber

MOST = 5
_SLOTS_SHOWN = 3
_MOST_SCHEDULES_CHECKED = 200
MISSES_SHOWN_FOR = timedelta(days=3)
_DECISIONS_SHOWN_FOR = timedelta(days=14)


class Step(NamedTuple):
    label: str
    advice: str
    address: str
    is_allowed: bool
    is_done: bool
    other_way: Tool | None = None


def dashboard(request: HttpRequest, context: dict[str, object]) -> dict[str, Any]:
    bots, now = actor_of(request).bots(), clock.now()
    runs = Run.objects.filter(bot__in=bots).select_related("bot", "campaign").order_by("-pk")
    schedules = beat_rows.with_rows(Schedule.objects.filter(campaign__bot__in=bots))
    soonest = schedules.exclude(next_due_at=None).order_by("next_start_at")
    outlooks = outlook.of(soonest[:_MOST_SCHEDULES_CHECKED], now)
    attention = [
        *_about_bots(bots),
        *islice(stopped_programs.notices(bots), 2 * MOST),
        *_about_runs(runs, now),
        *islice(_about_amendments(runs, now), MOST),
        *_about_direct_messages(bots, actor_of(request)),
        *_about_schedules(schedules, outlooks, now),
        *(
            tool
            for notices in registry.added().notices
            for tool in islice(notices(bots, now), MOST)
        ),
        *_waiting_approvals(bots),
        *_unsent_approvals(bots, now),
        *admission.reminders(actor_of(request)),
        *_rejections(bots, user_of(request)),
    ]
    listed = run_status.for_list(runs.broadcasts())
    return context | {
        "title": _("Home"),
        "checklist": [] if runs.exists() else _checklist(bots, actor_of(request)),
        "no_worker": workers.none_running(),
        "attention": allowed(request, attention),
        "runs": [
            *listed.filter(ended_at=None)[:MOST],
            *listed.exclude(ended_at=None).order_by("-started_at")[:MOST],
        ],
        "upcoming": _upcoming(outlooks),
        **additions.cards(None, "home_cards"),
    }


def _upcoming(outlooks: list[Outlook]) -> list[Entry]:
    """Each schedule's next time, and a few slots of a newsletter, so that they can be filled."""
    entries = list(islice(filter(None, map(Outlook.first_to_send, outlooks)), MOST))
    listed = {(entry.schedule, entry.due_at) for entry in entries}
    for found in islice((each for each in outlooks if each.schedule.needs_new_text), MOST):
        slots = islice((e for e in found.entries() if not e.is_skipped), _SLOTS_SHOWN)
        entries += [
            slot for slot in slots if slot.is_empty and (slot.schedule, slot.due_at) not in listed
        ]
    return sorted(entries, key=lambda entry: entry.starts_at)


def _about_bots(bots: QuerySet[Bot]) -> Iterator[Tool]:
    for bot in bots.filter(Q(token_revoked=True) | Q(lost_updates_at__isnull=False)):
        words = _("Another program took the updates of %s, so polling was switched off.")
        if bot.token_revoked:
            words = _("Telegram no longer accepts the token of %s: replace it first.")
        yield Tool(words % bot, address(bot), "subscribers.view_bot")
    for bot in bots.filter(updates=Bot.Updates.WEBHOOK).exclude(webhook_problem=""):
        problem = phrases.worded(bot.webhook_problem)
        yield Tool(f"{bot}: {problem}", address(bot), "subscribers.view_bot")


def _about_runs(runs: QuerySet[Run], now: datetime) -> Iterator[Tool]:
    for run in runs.filter(ended_at=None, state=Run.State.PAUSED)[:MOST]:
        words = f"{run}: {run.get_pause_reason_display()}"
        yield Tool(words, address(run), "broadcasts.view_run")
    # It stays until a later run of its campaign has got through, or it grows old.
    later = Run.objects.filter(
        campaign=OuterRef("campaign"), parent=None, pk__gt=OuterRef("pk"), sent__gt=0
    )
    lately = runs.filter(~Exists(later), parent=None, sent=0, ended_at__gt=now - MISSES_SHOWN_FOR)
    for run in islice(filter(run_status.has_reached_nobody, lately), MOST):
        words = f"{run}: {run_status.why_nobody(run)}"
        yield Tool(words, address(run), "broadcasts.view_run")


def _about_amendments(runs: QuerySet[Run], now: datetime) -> Iterator[Tool]:
    """A notice stays while a retry could help, until a later amendment, or until it grows old."""
    later = Run.objects.filter(parent=OuterRef("parent"), pk__gt=OuterRef("pk"))
    lately = runs.filter(state=Run.State.FINISHED, ended_at__gt=now - MISSES_SHOWN_FOR)
    for run in lately.filter(~Exists(later), parent__isnull=False).select_related("parent"):
        remains = run.parent and run_status.what_remains(run, run.parent)
        if remains and amendments.can_be_mended(run):
            yield Tool(f"{run}: {remains}", address(run), "broadcasts.view_run")


def _about_direct_messages(bots: QuerySet[Bot], reader: Actor) -> Iterator[Tool]:
    for campaign in Campaign.objects.filter(bot__in=bots, direct_paused=True, archived=False)[
        :MOST
    ]:
        words = (
            _("The messages that programs send with “%s” are paused, and new ones wait.") % campaign
        )
        yield Tool(words, address(campaign, "direct"), "broadcasts.view_run")
    own = Delivery.objects.filter(run=OuterRef("pk"), state=Delivery.State.FAILED)
    invalid = own.filter(reason=Reason.BAD_VALUES).order_by("due_at").values("detail")[:1]
    today = (
        Run.objects.rolling().filter(bot__in=bots, ended_at=None).annotate(why=Subquery(invalid))
    )
    for run in today.filter(why__isnull=False).select_related("campaign", "version")[:MOST]:
        why = (
            ""
            if confidentiality.is_hidden(run, reader)
            else Truncator(phrases.worded(run.why)).chars(200)
        )
        names = {"name": run.campaign, "why": why}
        words = _("Some messages of “%(name)s” could not be filled in. %(why)s") % names
        yield Tool(words, address(run), "broadcasts.view_run")


def _about_schedules(
    schedules: QuerySet[Schedule], outlooks: list[Outlook], now: datetime
) -> Iterator[Tool]:
    misses = Occurrence.objects.filter(
        outcome__in=Occurrence.UNINTENDED, run=None, due_at__gt=now - MISSES_SHOWN_FOR
    )
    troubled = schedules.filter(Q(pk__in=misses.values("schedule")) | ~Q(problem=""))[:MOST]
    problems = {
        row: phrases.worded(row.problem)
        or _miss_in_words(misses.filter(schedule=row).latest("due_at"))
        for row in troubled
    }
    blocked = [found.first for found in outlooks if found.first and found.first.obstacle]
    problems |= {entry.schedule: entry.obstacle for entry in blocked[:MOST]}
    for schedule, words in problems.items():
        yield Tool(f"{schedule}: {words}", address(schedule), "broadcasts.view_schedule")


def _miss_in_words(miss: Occurrence) -> str:
    words = _("It did not go out on %s.") % descriptions.value(miss.due_at)
    reason = phrases.worded(miss.detail) or f"{miss.get_outcome_display()}."
    return f"{words} {reason}"


def _waiting_approvals(bots: QuerySet[Bot]) -> Iterator[Tool]:
    waiting = Approval.objects.filter(version__campaign__bot__in=bots, state=Approval.State.WAITING)
    for approval in waiting.select_related("version__campaign")[:MOST]:
        words = _("“%s” is waiting for approval.") % approval
        yield Tool(words, address(approval), "broadcasts.view_approval")


def _unsent_approvals(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    lately = Approval.objects.filter(
        version__campaign__bot__in=bots, decided_at__gt=now - _DECISIONS_SHOWN_FOR
    )
    for approval in campaign_states.approved_in_vain(lately)[:MOST]:
        words = _("“%s” is approved, but has not been sent or scheduled.") % approval
        yield Tool(words, address(approval.version.campaign), "broadcasts.view_campaign")


def _rejections(bots: QuerySet[Bot], asker: User) -> Iterator[Tool]:
    """A notice stays until the campaign has a later request or is archived, or it grows old."""
    later = Approval.objects.filter(
        version__campaign=OuterRef("version__campaign"), pk__gt=OuterRef("pk")
    )
    rejected = Approval.objects.filter(
        ~Exists(later),
        state=Approval.State.REJECTED,
        requested_by=asker,
        decided_at__gt=clock.now() - _DECISIONS_SHOWN_FOR,
        version__campaign__bot__in=bots,
        version__campaign__archived=False,
    )
    for approval in rejected.select_related("version__campaign").order_by("-pk")[:MOST]:
        words = _("“%(campaign)s” was rejected by %(name)s: %(comment)s") % {
            "campaign": approval,
            "name": approval.decided_by_name,
            "comment": Truncator(approval.comment).chars(200),
        }
        yield Tool(words, address(approval), "broadcasts.view_approval")


def _checklist(bots: QuerySet[Bot], actor: Actor) -> list[Step]:
    """The checklist is empty for someone who can take none of the steps."""
    campaign = Campaign.objects.filter(bot__in=bots, archived=False, automation=None).last()
    sending = address(Campaign, "send", ids=campaign.pk) if campaign else address(Campaign)
    may_send = actor.may("broadcasts.send_campaign")
    if campaign:
        may_send = may_send and may_send_such(campaign, actor)
    steps = [
        Step(
            _("Add your bot"),
            _("In Telegram, write /newbot to @BotFather. It answers with a token."),
            address(Bot, "add"),
            is_allowed=actor.may("subscribers.add_bot"),
            is_done=bots.exists(),
        ),
        Step(
            _("Get an audience"),
            _("Import a list that you have, or switch a bot's updates on so people can join."),
            address(Import, "add"),
            is_allowed=actor.may("subscribers.add_import"),
            is_done=Subscriber.objects.filter(bot__in=bots).exists(),
            other_way=_to_switch_updates_on(bots, actor),
        ),
        Step(
            _("Write a campaign"),
            _("You see it as you type, and can send a test to yourself."),
            address(Campaign, "add"),
            is_allowed=actor.may("broadcasts.add_campaign"),
            is_done=bool(campaign),
        ),
        Step(
            _("Send it"),
            _("The report then shows who was sent it, and why anyone was not."),
            sending,
            is_allowed=may_send,
            is_done=False,
        ),
    ]
    return steps if any(step.is_allowed for step in steps) else []


def _to_switch_updates_on(bots: QuerySet[Bot], actor: Actor) -> Tool | None:
    bot, right = bots.filter(updates=Bot.Updates.OFF).first(), "subscribers.change_bot"
    if not bot or not actor.may(right):
        return None
    return Tool(_("Switch updates on"), address(bot, "listen"), right)
