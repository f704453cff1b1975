"""How many of an audience live in each time zone."""

from zoneinfo import ZoneInfo

from broadcasts.composing import digests
from broadcasts.models import Version
from broadcasts.sending import audience_reads, timing


class Audiences:
    """Each figure reads every subscriber, so the schedules on one page share the results."""

    def __init__(self) -> None:
        self._people: dict[str, dict[str, int]] = {}

    def zones(self, version: Version) -> list[ZoneInfo]:
        return timing.zones_named(self.people(version), version.campaign.bot)

    def people(self, version: Version) -> dict[str, int]:
        if (key := digests.digest([version.campaign.bot_id, version.audience])) not in self._people:
            self._people[key] = audience_reads.people_by_zone(version)
        return self._people[key]
