"""The home page: what needs attention, what is sending, what is next, and the first steps."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from broadcasts.admin.pages import Tool, actor_of, allowed, user_of
from broadcasts.models import Approval, Campaign, Occurrence, Run, Schedule
from broadcasts.monitoring import workers
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from subscribers import clock
from subscribers.models import Bot, Import, Subscriber

_MOST = 5
_MISSES_SHOWN_FOR = timedelta(days=3)
_REJECTIONS_SHOWN_FOR = timedelta(days=14)


def dashboard(request: HttpRequest, context: dict[str, object]) -> dict[str, Any]:
    bots = actor_of(request).bots()
    runs = Run.objects.filter(bot__in=bots).select_related("bot", "campaign").order_by("-pk")
    schedules = Schedule.objects.filter(campaign__bot__in=bots).select_related("campaign__bot")
    attention = [*_needs_attention(bots, runs, schedules), *_rejections(bots, user_of(request))]
    return context | {
        "title": _("Home"),
        "checklist": [] if runs.exists() else _checklist(bots),
        "no_worker": workers.none_running(),
        "attention": allowed(request, attention),
        "runs": [
            *runs.filter(ended_at=None, state=Run.State.SENDING)[:_MOST],
            *runs.exclude(ended_at=None).order_by("-started_at")[:_MOST],
        ],
        "upcoming": schedules.exclude(next_due_at=None).order_by("next_due_at")[:_MOST],
    }


def _needs_attention(
    bots: QuerySet[Bot], runs: QuerySet[Run], schedules: QuerySet[Schedule]
) -> Iterator[Tool]:
    for bot in bots.filter(Q(token_revoked=True) | Q(lost_updates_at__isnull=False)):
        words = _("Another program took the updates of %s, so polling was switched off.")
        if bot.token_revoked:
            words = _("Telegram no longer accepts the token of %s: replace it first.")
        yield Tool(words % bot, address(bot), "subscribers.view_bot")
    for bot in bots.filter(updates=Bot.Updates.WEBHOOK).exclude(webhook_problem=""):
        yield Tool(f"{bot}: {bot.webhook_problem}", address(bot), "subscribers.view_bot")
    for run in runs.filter(ended_at=None, state=Run.State.PAUSED)[:_MOST]:
        words = f"{run}: {run.get_pause_reason_display()}"
        yield Tool(words, address(run), "broadcasts.view_run")
    recent = Occurrence.objects.filter(
        outcome__in=Occurrence.UNINTENDED, due_at__gt=clock.now() - _MISSES_SHOWN_FOR
    )
    for schedule in schedules.filter(Q(pk__in=recent.values("schedule")) | ~Q(problem=""))[:_MOST]:
        words = schedule.problem or _("an occurrence was not sent.")
        yield Tool(f"{schedule}: {words}", address(schedule), "broadcasts.view_schedule")
    guarded = schedules.filter(paused=False, campaign__bot__requires_approval=True)
    for schedule in approvals.unapproved(guarded)[:_MOST]:
        words = _("It sends nothing until the campaign is approved and that version is published.")
        yield Tool(f"{schedule}: {words}", address(schedule), "broadcasts.view_schedule")
    waiting = Approval.objects.filter(version__campaign__bot__in=bots, state=Approval.State.WAITING)
    for approval in waiting.select_related("version__campaign")[:_MOST]:
        words = _("“%s” is waiting for approval.") % approval
        yield Tool(words, address(approval), "broadcasts.view_approval")


def _rejections(bots: QuerySet[Bot], asker: User) -> Iterator[Tool]:
    """Each stays until the campaign has a later request or is archived, or it grows old."""
    later = Approval.objects.filter(
        version__campaign=OuterRef("version__campaign"), pk__gt=OuterRef("pk")
    )
    rejected = Approval.objects.filter(
        ~Exists(later),
        state=Approval.State.REJECTED,
        requested_by=asker,
        decided_at__gt=clock.now() - _REJECTIONS_SHOWN_FOR,
        version__campaign__bot__in=bots,
        version__campaign__archived=False,
    )
    for approval in rejected.select_related("version__campaign").order_by("-pk")[:_MOST]:
        words = _("“%(campaign)s” was rejected by %(name)s: %(comment)s") % {
            "campaign": approval,
            "name": approval.decided_by_name,
            "comment": Truncator(approval.comment).chars(200),
        }
        yield Tool(words, address(approval), "broadcasts.view_approval")


def _checklist(bots: QuerySet[Bot]) -> list[tuple[str, str, str, bool]]:
    campaign = Campaign.objects.filter(bot__in=bots).last()
    return [
        (
            _("Add your bot"),
            _("In Telegram, write /newbot to @BotFather. It answers with a token."),
            address(Bot, "add"),
            bots.exists(),
        ),
        (
            _("Get an audience"),
            _("Import a list that you have, or switch a bot's updates on so people can join."),
            address(Import, "add"),
            Subscriber.objects.filter(bot__in=bots).exists(),
        ),
        (
            _("Write a campaign"),
            _("You see it as you type, and can send a test to yourself."),
            address(Campaign, "add"),
            bool(campaign),
        ),
        (
            _("Send it"),
            _("The report then shows who was sent it, and why anyone was not."),
            address(Campaign, "send", ids=campaign.pk) if campaign else address(Campaign),
            False,
        ),
    ]
