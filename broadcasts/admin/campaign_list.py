"""The filter and the order of the list of campaigns."""

from django import forms
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import campaign_states
from broadcasts.admin.frame.forms import ANY, NameFilter
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.scheduling import issues
from subscribers import clock


class CampaignFilter(NameFilter):
    state = forms.ChoiceField(
        label=_("State"), required=False, choices=[*ANY, *campaign_states.Stage.choices]
    )
    archived = forms.BooleanField(label=_("Archived"), required=False)

    @property
    def chosen(self) -> dict[str, object]:
        return {name: value for name, value in super().chosen.items() if name != "state"}

    def narrow(self, rows: QuerySet[Campaign]) -> QuerySet[Campaign]:
        rows = super().narrow(rows).filter(archived=self.cleaned_data["archived"], automation=None)
        if not (stage := self.cleaned_data["state"]):
            return rows
        states = campaign_states.of(list(rows))
        return rows.filter(pk__in=[pk for pk, state in states.items() if state.stage == stage])


def with_dates(rows: QuerySet[Campaign]) -> QuerySet[Campaign]:
    """`date` is when each will go next, or is planned to, or else when it last went."""
    coming = Schedule.objects.filter(campaign=OuterRef("pk"), next_start_at__isnull=False)
    gone = Run.objects.filter(campaign=OuterRef("pk"), parent=None)
    slot = issues.waiting(clock.now()).filter(campaign=OuterRef("pk"))
    return rows.annotate(
        date=Coalesce(
            Subquery(coming.order_by("next_start_at").values("next_start_at")[:1]),
            "planned_at",
            Subquery(slot.values("due_at")),
            Subquery(gone.order_by("-started_at").values("started_at")[:1]),
        )
    )
