"""A chart as a value, which `telecast/parts/chart.html` draws, and also gives as a table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from broadcasts.botapi.json_types import Json

Colour = Literal["blue", "green", "red", "amber", "violet", "faint"]  # as `--tc-blue` in admin.css


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]  # one for each label, where None leaves a gap
    colour: Colour = "blue"
    shape: Literal["area", "line", "dashes", "bars"] = "line"  # bars stand on one another
    downwards: bool = False  # for losses, whose values are still given as positive
    right_axis: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    heading: str  # of the labels' column in the table, such as "Day"
    labels: Sequence[str]  # evenly spaced, and worded in the reader's zone and language
    series: Sequence[Series]

    @property
    def rows(self) -> list[tuple[str, list[float | None]]]:
        columns = (series.values for series in self.series)
        return [(label, values) for label, *values in zip(self.labels, *columns, strict=True)]

    def as_json(self) -> Json:
        return asdict(self)
