"""The calls by other programs that a bot's settings refuse, so that staff hear of it first."""

from collections.abc import Collection, Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from broadcasts import registry
from broadcasts.admin.frame.pages import Tool
from broadcasts.campaigns import send_checks
from broadcasts.models import Campaign, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot


def notices(bots: Collection[Bot]) -> Iterator[Tool]:
    """The bots may have settings that are not yet saved."""
    for find in (_direct_messages, *registry.added().stopped_programs):
        yield from find(bots)


def by_change(changed: Bot) -> list[Tool]:
    """What works now, and would be refused once these settings are saved."""
    already = {notice.address for notice in notices([Bot.objects.get(pk=changed.pk)])}
    return [notice for notice in notices([changed]) if notice.address not in already]


def among(campaigns: QuerySet[Campaign], bots: Collection[Bot]) -> Iterator[tuple[Campaign, str]]:
    """The campaigns whose published version the bot's settings refuse, and why."""
    by_id, now = {bot.pk: bot for bot in bots}, clock.now()
    in_use = campaigns.filter(bot__in=by_id, archived=False).select_related("published")
    for campaign in in_use.order_by("pk"):
        if not (version := campaign.published):
            continue
        if (expires_at := send_checks.expiry(version, now)) and expires_at <= now:
            continue
        version.campaign, campaign.bot = campaign, by_id[campaign.bot_id]
        try:
            send_checks.check_paid(version)
            approvals.enforce(version, OPERATOR)  # with no reason given, it bypasses nothing
        except Refusal as problem:
            yield campaign, str(problem)


def _direct_messages(bots: Collection[Bot]) -> Iterator[Tool]:
    called = Run.objects.rolling().filter(campaign=OuterRef("pk"), step=None)
    for campaign, problem in among(Campaign.objects.filter(Q(service=True) | Exists(called)), bots):
        names = {"name": campaign, "problem": problem}
        words = _("Programs cannot send “%(name)s”. %(problem)s") % names
        yield Tool(words, address(campaign), "broadcasts.view_campaign")
