"""The filter of the list of deliveries."""

from functools import cached_property
from typing import Any, NamedTuple, cast

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.forms import ANY, FilterForm
from broadcasts.campaigns import follow_ups
from broadcasts.models import (
    Automation,
    Campaign,
    Click,
    Delivery,
    GoalCredit,
    Link,
    Reason,
    Run,
    Step,
)
from broadcasts.models.run_groups import RunGroup
from broadcasts.reporting import absence, unconnected_ids
from broadcasts.reporting import direct as direct_messages
from broadcasts.team import audience_wording
from subscribers import selection
from subscribers.audiences import Selection
from subscribers.errors import Refusal
from subscribers.models import Status, Subscriber

_OPEN = "open"
_MOST_LEFT_OUT = 10
_LEAVINGS = [(status.value, status.label) for status in (Status.UNSUBSCRIBED, Status.BLOCKED)]
_GOALS = [("reached", "reached"), ("clicked", "clicked")]


class Lookup(NamedTuple):
    left_out: list[tuple[Subscriber, str]]
    has_more: bool
    is_known: bool  # whether any of the bot's subscribers matches
    audience: str
    is_folded: bool  # since someone in the run is a better match
    unconnected: list[unconnected_ids.UnconnectedId]


class DeliveryFilter(FilterForm):
    run = forms.ModelChoiceField(Run.objects.none(), required=False, widget=forms.HiddenInput)
    state = forms.ChoiceField(label=_("State"), required=False)
    reason = forms.ChoiceField(label=_("Reason"), required=False, choices=ANY + Reason.choices)
    link = forms.ModelChoiceField(Link.objects.all(), required=False, widget=forms.HiddenInput)

    direct = forms.ModelChoiceField(
        Campaign.objects.none(), required=False, widget=forms.HiddenInput
    )
    step = forms.ModelChoiceField(Step.objects.none(), required=False, widget=forms.HiddenInput)
    stayed = forms.BooleanField(required=False, widget=forms.HiddenInput)  # in the automation
    clicked = forms.BooleanField(required=False, widget=forms.HiddenInput)
    arm = forms.IntegerField(required=False, min_value=0, max_value=9, widget=forms.HiddenInput)
    goal = forms.ChoiceField(required=False, choices=_GOALS, widget=forms.HiddenInput)
    automation = forms.ModelChoiceField(
        Automation.objects.none(), required=False, widget=forms.HiddenInput
    )
    left = forms.ChoiceField(required=False, choices=_LEAVINGS, widget=forms.HiddenInput)
    group = forms.ChoiceField(required=False, choices=RunGroup.choices, widget=forms.HiddenInput)
    searched = "subscriber"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["q"].widget.attrs["placeholder"] = _("Name, username or id")
        # "Waiting" is every open one, unless a report's link asks for those not being sent.
        pending, *others = Delivery.State
        waiting = pending.value if self.data.get("state") == pending else _OPEN
        cast(forms.ChoiceField, self.fields["state"]).choices = [
            *ANY,
            (waiting, pending.page_label),
            *((state.value, state.page_label) for state in others),
        ]
        run: Any = self.fields["run"]
        run.queryset = Run.objects.filter(bot__in=self.actor.bots())
        campaign = cast("forms.ModelChoiceField[Campaign]", self.fields["direct"])
        campaign.queryset = Campaign.objects.filter(bot__in=self.actor.bots())
        step = cast("forms.ModelChoiceField[Step]", self.fields["step"])
        step.queryset = Step.objects.filter(automation__bot__in=self.actor.bots())
        series = cast("forms.ModelChoiceField[Automation]", self.fields["automation"])
        series.queryset = Automation.objects.filter(bot__in=self.actor.bots())
        if self.data.get("direct"):
            self.fields["q"].widget.attrs["placeholder"] = _("Name, username, id or key")
        if any(map(self.data.get, ("run", "direct", "step", "automation"))):
            self.fields["bot"].widget = forms.HiddenInput()

    def _own_columns(self) -> dict[str, object]:
        chosen = self.chosen
        columns = {"reason": chosen.get("reason"), "run": "run" in chosen and chosen["run"].pk}
        columns["followed_by"] = chosen.get("left")
        if state := chosen.get("state"):
            columns["state__in"] = list(Delivery.OPEN) if state == _OPEN else [state]
        given = {name: value for name, value in columns.items() if value}
        arm = self.cleaned_data.get("arm")
        return given if arm is None else given | {"arm": arm}

    def _goal_columns(self) -> dict[str, bool]:
        return {"after_click": True} if self.chosen["goal"] == "clicked" else {}

    def narrow(self, rows: QuerySet[Delivery]) -> QuerySet[Delivery]:
        chosen = self.chosen
        query = Q(**self._own_columns())
        if search := chosen.get("q"):
            by_key = direct_messages.named_by(search, self.actor.bots())
            query &= selection.search(search, "subscriber__") | by_key
        if "direct" in chosen:
            query &= Q(run__in=list(chosen["direct"].runs.rolling().values_list("pk", flat=True)))
        if "step" in chosen:
            query &= Q(run__in=list(chosen["step"].runs.values_list("pk", flat=True)))
        if chosen.get("stayed"):
            query &= ~Q(reason__in=Delivery.LEAVING)
        if "automation" in chosen:
            of_steps = Run.objects.filter(step__automation=chosen["automation"])
            query &= Q(run__in=list(of_steps.values_list("pk", flat=True)))
        if "goal" in chosen:
            query &= Q(pk__in=GoalCredit.objects.filter(**self._goal_columns()).values("delivery"))
        if "clicked" in chosen:
            clicks = Click.objects.filter(
                subscriber=OuterRef("subscriber"), link__run=OuterRef("run")
            )
            query &= Q(Exists(clicks))
        if {"run", "group"} <= chosen.keys():
            query &= RunGroup(chosen["group"]).condition(chosen["run"])
        if "bot" in chosen:
            query &= Q(run__bot=chosen["bot"])
        if "link" in chosen:
            query &= Q(subscriber__clicks__link=chosen["link"])
        return rows.filter(query, pk__gt=0)  # see PagingIndex

    @cached_property
    def lookup(self) -> Lookup | None:
        """The rest of the result when someone is looked up in a run."""
        if not (self.is_valid() and {"run", "q"} <= self.chosen.keys()):
            return None
        if not self.actor.may("subscribers.view_subscriber"):
            return None
        run, search = self.chosen["run"], self.chosen["q"]
        if (run.parent or run).is_rolling:  # which leaves nobody out
            return None
        people = list(absence.left_out(run, search)[: _MOST_LEFT_OUT + 1])
        is_known = bool(people) or run.bot.subscribers.filter(selection.search(search)).exists()
        reasons = [(person, absence.why(run, person)) for person in people[:_MOST_LEFT_OUT]]
        audience = audience_wording.brief(run.version.audience, bot_id=run.bot_id)
        is_folded = bool(people) and absence.has_better_match(run, search, than=people[0])
        has_more, unconnected = (
            len(people) > _MOST_LEFT_OUT,
            unconnected_ids.find([run.bot], search),
        )
        return Lookup(reasons, has_more, is_known, audience, is_folded, unconnected)

    @property
    def group_label(self) -> str:
        group = self.cleaned_data.get("group")
        return RunGroup(group).label if group else ""

    def chosen_run(self) -> Run:
        if not (self.is_valid() and self.cleaned_data["run"]):
            raise Refusal(_("Open a report first, and choose a group of its recipients."))
        self.cleaned_data["run"].require_deliveries()
        return self.cleaned_data["run"]

    def selection(self) -> Selection:
        columns = self._own_columns().items()
        found = cast(Selection, {f"deliveries__{name}": value for name, value in columns})
        if "clicked" in self.chosen:
            found["clicks__link__run"] = self.chosen_run().pk
        if "goal" in self.chosen:
            found["goals__run"] = self.chosen_run().pk
            if self._goal_columns():
                found["goals__after_click"] = True
        if "link" in self.chosen:
            found["clicks__link"] = self.chosen["link"].pk
        if "group" in self.chosen:
            found |= follow_ups.selection_of(self.chosen_run(), RunGroup(self.chosen["group"]))
        return found | {"search": self.cleaned_data["q"]}
