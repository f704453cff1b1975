"""How many of an audience live in each time zone."""

from zoneinfo import ZoneInfo

from broadcasts.composing import digests
from broadcasts.models import Version
from broadcasts.reporting import simulation
from broadcasts.sending import timing
from subscribers import selection


class Audiences:
    """Each figure reads every subscriber, so the schedules on one page share the results."""

    def __init__(self) -> None:
        self._people: dict[str, dict[str, int]] = {}

    def zones(self, version: Version) -> list[ZoneInfo]:
        return timing.zones_named(self.people(version), version.campaign.bot)

    def people(self, version: Version) -> dict[str, int]:
        bot_id = version.campaign.bot_id
        if (key := digests.digest([bot_id, version.audience])) not in self._people:
            recipients = selection.recipients(bot_id, version.audience)
            self._people[key] = simulation.people_by_zone(recipients)
        return self._people[key]
