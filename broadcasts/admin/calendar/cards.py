"""What the calendar says of each item that it shows. A page of them takes a few queries."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils import timezone
from django.utils.html import strip_tags
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from broadcasts.admin import campaign_states
from broadcasts.campaigns import defaults, send_checks, unused_changes
from broadcasts.composing.message import Message
from broadcasts.models import Approval, Campaign, Occurrence, Part, Run, Schedule, Version
from broadcasts.reporting import run_status
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling.calendar import Item, State
from broadcasts.team.actors import Actor
from subscribers import clock

_FIELD, _LIQUID_TAG = re.compile(r"\{\{[^{}]*\}\}"), re.compile(r"\{%[^%]*%\}")
_BLOCK_TAG = re.compile(r"</?(?:h[1-6r]|p|br|li|t[dh]|summary|(?:fig)?caption|blockquote)\b[^<>]*>")
_MOST_READ, _MOST_SHOWN = 2000, 120


@dataclass
class Card:
    item: Item
    campaign: Campaign
    words: str
    now: datetime
    run: Run | None = None
    approval: Approval | None = None  # which is waiting
    may_move: bool = False
    has_unused_changes: bool = False

    @property
    def wall_time(self) -> datetime:
        return self.item.at.astimezone(zone_of(self.item)).replace(tzinfo=None)

    @property
    def author(self) -> str:
        return campaign_states.author(self.campaign)

    @property
    def repeats_name(self) -> bool:
        return self.words.startswith(self.campaign.name.rstrip("…"))

    @property
    def key(self) -> str:
        """The query that names it, if it is still to come."""
        if entry := self.item.entry:
            return urlencode({"schedule": str(entry.schedule.pk), "due": entry.due_at.isoformat()})
        return urlencode({"campaign": self.campaign.pk}) if self.is_planned else ""

    @property
    def address(self) -> str:
        """The item's own page, if it is over."""
        return address(self.run or Schedule(pk=self.item.schedule_id))

    @property
    def is_planned(self) -> bool:
        return self.item.state == State.PLANNED

    @property
    def badge(self) -> campaign_states.Badge:
        item = self.item
        if self.run:
            found = run_status.of(self.run)
            return ("sent", _("Sent")) if found.value == Run.State.FINISHED else found[:2]
        if item.state == State.SKIPPED:
            return "archived", _("Skipped")
        if item.outcome:
            kind = "sending" if item.state == State.SENDING else "failed"
            return kind, str(Occurrence.Outcome(item.outcome).label)
        if self.approval and (self.is_planned or item.problem):
            return "waiting", _("Waiting for approval")
        if self.is_planned:
            return "draft", _("Planned")
        if item.entry and item.entry.is_empty:
            return "draft", _("Draft") if item.entry.issue else _("Empty slot")
        if item.problem:
            return "failed", _("Cannot send")
        return "working", _("Scheduled")

    @property
    def result(self) -> str:
        return campaign_states.result(self.run) if self.run else ""

    @property
    def warnings(self) -> list[str]:
        item, found = self.item, []
        if warning := item.warning(self.now):
            found.append(warning)
        if is_overdue(item, self.now):
            found.append(_("Its time has passed, and nobody confirmed it."))
        found += item.left_out
        if item.has_nobody:
            found.append(_("Nobody is in its audience today. It sends nothing while that is so."))
        if self.has_unused_changes:
            found.append(_("The draft has changes that will not go out."))
        if item.overlaps:
            found.append(_("Overlaps with %(others)s on the same bot.") % {"others": item.overlaps})
        if item.capped:
            found.append(_("People who will be at the cap: about %s.") % intcomma(item.capped))
        return found


def of(items: Sequence[Item], actor: Actor) -> list[Card]:
    rows = Campaign.objects.select_related("bot", "created_by", "published")
    campaigns = rows.in_bulk({item.campaign_id for item in items})
    sent = Run.objects.select_related("version").defer("timeline", "data")
    runs = run_status.for_list(sent).in_bulk({item.run_id for item in items if item.run_id})
    drafts = Part.objects.filter(campaign__in=campaigns).order_by("-arm", "-position", "-pk")
    first_texts = dict(drafts.values_list("campaign", "text"))
    waiting = Approval.objects.filter(
        version__campaign__in=campaigns, state=Approval.State.WAITING, run=None
    )
    approvals = {row.version.campaign_id: row for row in waiting.select_related("version")}
    changed = with_unused_changes(items)
    cards, now, footer_of = [], clock.now(), cache(defaults.footer_of)
    for item in items:
        if not (campaign := campaigns.get(item.campaign_id)):  # it was deleted meanwhile
            continue
        run = runs.get(item.run_id or 0)
        version = run.version if run else None
        if item.schedule_id and not run:
            version = campaign.published
        text = text_of(version) if version else first_texts.get(campaign.pk, "")
        if item.entry and item.entry.schedule.needs_new_text and not item.entry.issue:
            text = ""  # the schedule's own campaign is only a pattern
        words = first_words(text, footer_of(campaign.bot))
        card = Card(item, campaign, words, now, run, approvals.get(campaign.pk))
        card.may_move = _may_move(item, campaign, actor)
        card.has_unused_changes = id(item) in changed
        cards.append(card)
    return cards


def with_unused_changes(items: Sequence[Item]) -> set[int]:
    """The `id` of each item whose draft differs from what it will send."""
    coming = list(filter(_has_text_to_send, items))
    changed = unused_changes.among({item.campaign_id for item in coming})
    return {id(item) for item in coming if item.campaign_id in changed}


def is_overdue(item: Item, now: datetime) -> bool:
    return item.state == State.PLANNED and item.at <= now


def zone_of(item: Item) -> tzinfo:
    """A time that is each recipient's own is shown as their clocks will show it."""
    if item.entry and item.entry.schedule.local_time:
        return ZoneInfo(item.entry.schedule.zone)
    return timezone.get_current_timezone()


def first_words(text: str, footer: str) -> str:
    text = _FIELD.sub("…", _LIQUID_TAG.sub("", text.removesuffix(footer)[:_MOST_READ]))
    text = _BLOCK_TAG.sub(" ", text)
    return " ".join(html.unescape(strip_tags(text)).split())[:_MOST_SHOWN]


def text_of(version: Version) -> str:
    return Message.of(version).variants[""]["text"]


def _has_text_to_send(item: Item) -> bool:
    return item.state == State.SCHEDULED and not (item.entry and item.entry.is_empty)


def _may_move(item: Item, campaign: Campaign, actor: Actor) -> bool:
    if item.state == State.PLANNED:
        return actor.may("broadcasts.change_campaign")
    rights = ["broadcasts.change_schedule", "broadcasts.send_campaign"]
    rights += send_checks.further_rights(campaign.published or campaign)
    return item.state == State.SCHEDULED and all(map(actor.may, rights))
