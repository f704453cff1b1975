from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.base import ScopedAdmin
from broadcasts.admin.frame.forms import ANY, FilterForm
from broadcasts.admin.frame.lists import FirstPages
from broadcasts.admin.frame.pages import Response, Tool, actor_of, confirm, page
from broadcasts.features.automations import actions, summaries
from broadcasts.features.automations.workflow import Workflow
from broadcasts.models import Automation, Enrolment, Step
from broadcasts.runtime.admin_urls import address
from subscribers import selection
from subscribers.models import Subscriber

_FINISHED = Enrolment.Ending.FINISHED
_STATES = {
    "inside": (_("In it now"), Enrolment.IS_OPEN),
    "finished": (_FINISHED.label, Q(ending=_FINISHED)),
    "left": (_("Left early"), Q(ending__in=set(Enrolment.Ending) - {_FINISHED})),
}


class Place(NamedTuple):
    enrolment: Enrolment
    now: str
    following: str


def subscriber_card(subscriber: Subscriber) -> dict[str, list[Place]]:
    """Where the person is in each automation, and then their latest enrolments that ended."""
    own = subscriber.enrolments.select_related("automation__bot", "step__campaign", "step__tag")
    places = []
    for enrolment in own.filter(Enrolment.IS_OPEN):
        remaining = [
            step for step in Workflow(enrolment.automation).remaining(enrolment) if not step.removed
        ]
        following = summaries.step(remaining[0]) if remaining else gettext("The end")
        places.append(Place(enrolment, summaries.step(enrolment.step), following))
    ended = own.exclude(Enrolment.IS_OPEN).order_by("-pk")[:20]
    places += [Place(enrolment, enrolment.get_ending_display(), "") for enrolment in ended]
    return {"places": places}


class EnrolmentFilter(FilterForm):
    state = forms.ChoiceField(
        label=_("State"),
        required=False,
        choices=ANY + [(key, state[0]) for key, state in _STATES.items()],
    )
    searched = "subscriber"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["q"].widget.attrs["placeholder"] = _("Name, username or id")
        self.fields["bot"].widget = forms.HiddenInput()
        theirs = Automation.objects.filter(bot__in=self.actor.bots())
        hidden: dict[str, Any] = {"required": False, "widget": forms.HiddenInput}
        self.fields["automation"] = forms.ModelChoiceField(theirs, **hidden)
        self.fields["step"] = forms.ModelChoiceField(
            Step.objects.filter(automation__in=theirs), **hidden
        )

    @property
    def automation(self) -> Automation | None:
        chosen = self.chosen if self.is_valid() else {}
        return chosen["step"].automation if "step" in chosen else chosen.get("automation")

    def narrow(self, rows: QuerySet[Enrolment]) -> QuerySet[Enrolment]:
        chosen = self.chosen
        query = selection.search(chosen.get("q", ""), "subscriber__")
        if "step" in chosen:
            query &= Q(step=chosen["step"])
        elif "automation" in chosen:
            query &= Q(step__in=list(chosen["automation"].steps.all()))
        if "state" in chosen:
            query &= _STATES[chosen["state"]][1]
        return rows.filter(query)


@admin.register(Enrolment)
class EnrolmentAdmin(ScopedAdmin):
    bot_path = "automation__bot"
    filter_form = EnrolmentFilter
    list_display = ["person", "place", "next_at", "started_at", "in_automation"]
    list_select_related = ()
    ordering = ["-pk"]
    sortable_by = ()
    paginator = FirstPages
    when_empty = _("Nobody has entered an automation yet.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Enrolment]:
        rows = super().get_queryset(request)
        return rows.prefetch_related("subscriber", "automation", "step__campaign", "step__tag")

    @admin.display(description=_("Subscriber"))
    def person(self, enrolment: Enrolment) -> str:
        return str(enrolment)

    @admin.display(description=_("Where they are"))
    def place(self, enrolment: Enrolment) -> str:
        return enrolment.get_ending_display() or summaries.step(enrolment.step)

    @admin.display(description=_("Goes on"))
    def next_at(self, enrolment: Enrolment) -> object:
        return enrolment.due_at

    @admin.display(description=_("Automation"))
    def in_automation(self, enrolment: Enrolment) -> str:
        return str(enrolment.automation)

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        if (automation := self.filters(request).automation) and not automation.deleted:
            yield Tool(
                _("Back to the automation"), address(automation), "broadcasts.view_automation"
            )

    def detail(self, request: HttpRequest, enrolment: Enrolment) -> Response:
        return redirect(address(enrolment.subscriber))

    @page(actions.CHANGE)
    def take_out(self, request: HttpRequest, enrolment: Enrolment) -> Response:
        person = enrolment.subscriber

        def perform() -> Response:
            actions.take_out(enrolment, actor_of(request))
            messages.success(request, _("They are out of it."))
            return redirect(address(person))

        names = {"person": person, "automation": enrolment.automation}
        return confirm(
            request,
            person,
            perform,
            title=_("Take %(person)s out of “%(automation)s”?") % names,
            text=_("They get none of its further steps."),
            button=_("Take them out"),
        )
