"""A schedule's form whose values travel to the confirmation in a query."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from django import forms
from django.http import Http404, HttpRequest, QueryDict

from broadcasts.admin.forms.schedules import ScheduleForm, planning_zone
from broadcasts.admin.frame import form_values
from subscribers import keys, zones
from subscribers.errors import Refusal

Query = dict[str, form_values.Values]
_SEALED_FEED = "sealed_feed"


def values_in(request: HttpRequest) -> QueryDict:
    """The values that `TimingForm.query` put into the request's address."""
    values = request.GET.copy()
    if sealed := values.get(_SEALED_FEED):
        try:
            values["feed_address"] = keys.decrypt(sealed)
        except Refusal:
            raise Http404 from None
    return values


class TimingForm(ScheduleForm):
    def start_at(self, moment: datetime) -> None:
        zone = planning_zone(moment)
        self.initial.update(at=moment.astimezone(zone).replace(tzinfo=None), zone=zone.key)

    def start_from(self, typed: QueryDict) -> None:
        """Shows what was typed, without judging it."""
        for bound in self.rule_fields():
            if bound.name in typed or bound.widget_type.startswith("checkbox"):
                given = bound.field.widget.value_from_datadict(typed, {}, bound.name)
                self.initial[bound.name] = given

    def rule_fields(self) -> list[forms.BoundField]:
        """Fresh ones, because those that a form hands out remember their first value."""
        fields = self.fields.items()
        return [field.get_bound_field(self, name) for name, field in fields if name != "campaign"]

    def values(self) -> Query:
        values = {bound.name: form_values.shown(bound) for bound in self.rule_fields()}
        return {name: given for name, given in values.items() if given}

    def query(self) -> Query:
        """The values for an address. A feed's may hold a secret, which no log must get."""
        values = self.values()
        if feed := values.pop("feed_address", None):
            values[_SEALED_FEED] = [keys.encrypt(feed[0])]
        return values

    def moment(self) -> datetime | None:
        """The one time that it names, if it is the same for everyone."""
        values = {name: given[0] for name, given in self.values().items()}
        zone = zones.find(values.get("zone", ""))
        if values.get("kind") != "once" or "local_time" in values or not zone:
            return None
        try:
            wall = self.fields["at"].to_python(values.get("at"))
        except forms.ValidationError:
            return None
        return wall and wall.replace(tzinfo=wall.tzinfo or ZoneInfo(zone)).astimezone(UTC)
