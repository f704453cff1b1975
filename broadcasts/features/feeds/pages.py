"""A schedule's feed: its preview, its unsent items, and what staff decide about them."""

from collections.abc import Iterator
from datetime import datetime
from uuid import uuid4

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from broadcasts.admin import previews
from broadcasts.admin.frame.forms import Form
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    page,
    posted,
    show,
)
from broadcasts.campaigns import send_checks
from broadcasts.composing import data, data_truncation, examples, versions
from broadcasts.composing.message import Message
from broadcasts.features.feeds import actions, feed_reader, item_batches, parser
from broadcasts.models import Campaign, Feed, FeedItem, Schedule, Version
from broadcasts.reporting import forecast
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import audience_reads
from broadcasts.team import approvals
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.models import Bot

_VIEW, _SEND = "broadcasts.view_schedule", "broadcasts.send_campaign"
_State = FeedItem.State
_SAMPLE_TEXT = "{% for item in data.items %}\n{{ item.title }}\n{{ item.link }}\n\n{% endfor %}"


class SendItemsForm(Form):
    items = forms.CharField(widget=forms.HiddenInput)


@page(_VIEW)
def feed(request: HttpRequest, schedule: Schedule) -> Response:
    feed, version = _feed_of(schedule), schedule.campaign.published
    unsent = feed.items.filter(state__in=FeedItem.UNSENT).order_by("pk")
    items = list(unsent[: parser.MOST_ENTRIES])
    tools = [Tool(_("Read it now"), address(schedule, "read_feed"), actions.CHANGE, posts=True)]
    context: dict[str, object] = {"feed": feed, "items": items, "trouble": trouble_with(feed)}
    context["has_held"] = any(item.state == _State.HELD for item in items)
    if version and (batch := item_batches.next_of(feed, version)):
        context |= {"batch": batch, "previews": _previews(version, batch)}
        if send_checks.may_send_such(version, actor_of(request)):
            tools.append(Tool(_("Send now…"), address(schedule, "send_items"), _SEND))
    elif version and feed.newest:
        context["previews"] = previews.of_version(version, data=examples.of_feed(feed, version))
    tools.append(Tool(_("Open the schedule"), address(schedule), _VIEW))
    context["tools"] = allowed(request, tools)
    return show(request, "feeds/feed", schedule, title=_("The feed's items"), **context)


@page(actions.CHANGE, post_only=True)
def read_feed(request: HttpRequest, schedule: Schedule) -> Response:
    feed_reader.refresh(_feed_of(schedule))
    return redirect(address(schedule, "feed"))


@page(actions.CHANGE, post_only=True)
def decide_items(request: HttpRequest, schedule: Schedule) -> Response:
    shown = _ids(request.POST.get("shown", "").split())
    wanted = shown if "_all" in request.POST else _ids(request.POST.getlist("send"))
    if "_none" in request.POST:
        wanted = set()
    actions.decide(_feed_of(schedule), wanted, shown - wanted, actor_of(request))
    messages.success(request, _("Saved."))
    return redirect(address(schedule, "feed"))


@page(_SEND)
def send_items(request: HttpRequest, schedule: Schedule) -> Response:
    feed, version = _feed_of(schedule), schedule.campaign.published
    if not (version and (batch := item_batches.next_of(feed, version))):
        raise Refusal(_("No item is waiting."))
    actor = actor_of(request)
    approvals.enforce(version, actor)
    seen = f"{version.pk} {batch.item_ids}"
    form = SendItemsForm(initial={"items": seen}, **posted(request))

    @audience_reads.ahead([version])
    def perform() -> Response:
        if form.cleaned_data["items"] != seen:
            form.data = form.data.dict() | {"items": seen}  # type: ignore[attr-defined]
            raise item_batches.Outdated()
        return redirect(address(item_batches.start(feed, batch, version, f"feed:{uuid4()}", actor)))

    def context() -> dict[str, object]:
        return {"forecast": forecast.of(version), "previews": _previews(version, batch)}

    words = {"title": _("Ready to send?"), "button": _("Send now")}
    back = address(schedule, "feed")
    return confirm(request, schedule, perform, form, "feeds/send", context, back=back, **words)


@page("broadcasts.add_schedule", of_object=False, post_only=True, only_reads=True)
def feed_preview(request: HttpRequest) -> Response:
    chosen = _ids([request.GET.get("campaign") or request.POST.get("campaign", "")])
    campaign = Campaign.objects.filter(bot__in=actor_of(request).bots(), pk__in=chosen).first()
    context: dict[str, object] = {}
    if typed := request.POST.get("feed_address", "").strip():
        try:
            context = _tried(typed, campaign)
        except Refusal as problem:
            context = {"problem": str(problem)}
    return render(request, "telecast/feeds/preview.html", context)


def trouble_with(feed: Feed) -> str:
    if feed.problem:
        return actions.in_words(phrases.worded(feed.problem))
    held = feed.items.filter(state=_State.HELD).order_by("pk").last()
    return held.get_held_for_display() if held else ""


def schedule_tools(schedule: Schedule) -> Iterator[Tool]:
    if schedule.feed_id:
        yield Tool(_("The feed's items"), address(schedule, "feed"), _VIEW)


def schedule_note(schedule: Schedule) -> dict[str, str]:
    return {"feed_trouble": trouble_with(schedule.feed) if schedule.feed else ""}


def notices(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    for feed in actions.troubled().filter(campaign__bot__in=bots):
        if schedule := feed.schedules.first():
            yield Tool(f"{schedule}: {trouble_with(feed)}", address(schedule, "feed"), _VIEW)


def _tried(typed: str, campaign: Campaign | None) -> dict[str, object]:
    """The campaign's draft with the feed's newest items. No feed is stored."""
    if "\0" in typed:
        raise Refusal(_("Give a whole address, such as https://example.org/news."))
    known = campaign.feeds.filter(address=typed).first() if campaign else None
    feed = known or actions.choose(typed).unsaved_feed() or Feed()
    examples.keep_tried_feed(typed, feed)
    context: dict[str, object] = {"feed": feed}
    if campaign:
        version = versions.draft(campaign)
        context["voids_approval"] = campaign.bot.requires_approval and not known
        if not data.names(Message.of(version)):
            context["sample_text"] = _SAMPLE_TEXT
        elif feed.newest:
            context["previews"] = previews.of_version(version, data=examples.of_feed(feed, version))
    return context


def _previews(version: Version, batch: item_batches.Batch) -> list[previews.Preview]:
    return previews.of_version(
        version, data=data_truncation.to_fit(Message.of(version), batch.data)
    )


def _feed_of(schedule: Schedule) -> Feed:
    if not schedule.feed:
        raise Refusal(_("The schedule has no feed."))
    return schedule.feed


def _ids(given: list[str]) -> set[int]:
    return {int(text) for text in given if text.isascii() and text.isdecimal() and len(text) < 19}
