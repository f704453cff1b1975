"""The people behind one number of the overview, as a filter of the list."""

from datetime import date
from typing import NamedTuple

from django.db.models import Q

from subscribers import phrases
from subscribers.labels import Label
from subscribers.models import OTHER_SOURCE, Leaving, Membership
from subscribers.phrases import gettext_lazy as _

FIGURES: dict[str, Label] = {
    "at_start": _("At the start"),
    "joined": _("Joined"),
    "new": _("New"),
    "returned": _("Came back"),
    "left": _("Left"),
    **{leaving.value: leaving.label for leaving in Leaving},
    "at_end": _("At the end"),
    "stayed": _("Stayed 30 days"),
    "clicked": _("Clicked"),
    "reached_goal": _("Reached a goal"),
}


class Counted(NamedTuple):
    """An address and a selection hold it as text, such as `left:2027-01-01:2027-01-31`."""

    figure: str
    since: date
    until: date
    source: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Counted":
        figure, since, until, *source = text.split(":", 3)
        if figure not in FIGURES or not text.isprintable():
            raise ValueError(f"The overview has no number {text!r}.")
        return cls(figure, date.fromisoformat(since), date.fromisoformat(until), *source)

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part is not None)

    def in_words(self) -> str:
        figure = phrases.of(FIGURES[self.figure])
        words = phrases.fill("%s, %s – %s", figure, str(self.since), str(self.until))
        if self.source is None:
            return words
        return phrases.fill("%s (%s)", words, source_in_words(self.source))


def source_in_words(source: str) -> str:
    names = {"": _("No source"), OTHER_SOURCE: _("Other")}
    return phrases.of(names[source]) if source in names else source


def query(text: str) -> Q:
    figure, since, until, source = Counted.parse(text)
    joined, left = Q(joined_on__range=(since, until)), Q(left_on__range=(since, until))
    new = joined & Q(is_return=False)
    conditions = {
        "at_start": Q(Q(left_on=None) | Q(left_on__gte=since), joined_on__lt=since),
        "joined": joined,
        "new": new,
        "returned": joined & Q(is_return=True),
        "left": left,
        **{leaving: left & Q(left_by=leaving) for leaving in Leaving.values},
        "at_end": Q(Q(left_on=None) | Q(left_on__gt=until), joined_on__lte=until),
        "stayed": new & Q(left_early=False),
        "clicked": new & Q(clicked=True),
        "reached_goal": new & Q(reached_goal=True),
    }
    found = Membership.objects.filter(conditions[figure])
    if source is not None:
        found = found.filter(source=source)
    return Q(pk__in=found.values("subscriber"))
