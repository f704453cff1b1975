"""The overview's page, its workbook, its brief for the home page, and the weekly summary's page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame import stale
from broadcasts.admin.frame.forms import FilterForm, Form, as_validation_error
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    attachment,
    confirm,
    page,
    posted,
    show,
    user_of,
)
from broadcasts.features.overview import (
    figures,
    growth_chart,
    headlines,
    periods,
    tables,
    weekly_summary,
    workbook,
)
from broadcasts.models import Run
from broadcasts.runtime.admin_urls import address
from subscribers.labels import Label
from subscribers.models import Bot

_VIEW = "broadcasts.view_run"
_WAIT_SECONDS = 3  # after which a page says that it is counting, and asks again


def _day(label: Label) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return forms.DateField(label=label, required=False, widget=widget)


class PeriodForm(FilterForm):
    since, until = _day(_("From")), _day(_("To"))

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET.dict(), actor_of(request))
        bot_field: Any = self.fields["bot"]
        bot_field.empty_label = _("All bots")

    def clean(self) -> None:
        given = self.cleaned_data
        self.bots = [given["bot"]] if given.get("bot") else list(self.actor.bots())
        self.today = periods.today_of(self.bots)
        self.of_bot = {"bot": given["bot"].pk} if given.get("bot") else {}
        if not self.errors:
            with as_validation_error():
                self.period = periods.chosen(given["since"], given["until"], self.today)
            self.data = {**self.data, **self.period.query}  # so that the boxes show the defaults


@page(_VIEW, of_object=False)
def overview(request: HttpRequest) -> Response:
    form, context = PeriodForm(request), dict[str, object]()
    tools = [Tool(_("Weekly summary"), address(Run, "weekly"), _VIEW)]
    if form.is_valid():
        query, order = {**form.of_bot, **form.period.query}, request.GET.get("order", "")
        order = order if order.removeprefix("-") in tables.ORDERS else "-day"
        tools.append(Tool(_("Export"), address(Run, "overview_export", **query), _VIEW))
        context = _figures(form.bots, form.period)
        if isinstance(found := context.get("overview"), figures.Overview):
            lists_people = request.user.has_perm("subscribers.view_subscriber")
            context["tables"] = tables.Tables(found, query, order, lists_people)
    presets = [
        (label, address(Run, "overview", **form.of_bot, **period.query), period)
        for label, period in periods.presets(form.today).items()
    ]
    context |= {"title": _("Overview"), "form": form, "presets": presets, "tools": tools}
    return show(request, "overview/overview", Run, **context)


@page(_VIEW, of_object=False)
def overview_brief(request: HttpRequest) -> Response:
    bots = list(actor_of(request).bots())
    context = _figures(bots, periods.chosen(None, None, periods.today_of(bots)))
    return render(request, "telecast/overview/brief.html", context)


def _figures(bots: list[Bot], period: periods.Period) -> dict[str, object]:
    """Nothing while they are still being counted."""
    try:
        found = figures.of(bots, period, _WAIT_SECONDS)
    except figures.StillCounting:
        return {}
    return {"overview": found, "headlines": headlines.of(found), "chart": growth_chart.of(found)}


@page(_VIEW, of_object=False)
def overview_export(request: HttpRequest) -> Response:
    form, back = PeriodForm(request), f"{address(Run, 'overview')}?{request.GET.urlencode()}"
    if not form.is_valid():
        return redirect(back)
    try:
        found = figures.of(form.bots, form.period)
    except figures.StillCounting:
        return redirect(back)  # which says that it is counting
    name = f"overview-{form.period.since}-{form.period.until}"
    return attachment([workbook.of(found)], name, "xlsx")


class WeeklyForm(Form):
    bots = forms.ModelMultipleChoiceField(
        Bot.objects.none(),
        label=_("Send me the summary of"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, linked: QuerySet[Bot], **arguments: Any) -> None:
        super().__init__(**arguments)
        field: Any = self.fields["bots"]
        field.queryset = linked


@page(_VIEW, of_object=False)
def weekly(request: HttpRequest) -> Response:
    user, bots = user_of(request), actor_of(request).bots()
    chats = user.chats.exclude(chat_id=None)
    linked = bots.filter(pk__in=chats.values("bot"))
    stored = {"bots": list(chats.exclude(summarised_until=None).values_list("bot", flat=True))}
    stale.compare(request, WeeklyForm(linked, initial=stored))
    form = WeeklyForm(linked, initial=stored, **posted(request))

    def perform() -> Response:
        weekly_summary.choose(user, form.cleaned_data["bots"])
        messages.success(request, _("Saved."))
        return redirect(address(Run, "overview"))

    context = {
        "title": _("Weekly summary"),
        "back": address(Run, "overview"),
        "has_chat": linked.exists(),
        "unlinked": bots.exclude(pk__in=linked),
    }
    return confirm(request, Run, perform, form, "overview/weekly", **context)
