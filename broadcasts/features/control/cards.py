"""The card “Did it work?”, in words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.contrib.humanize.templatetags.humanize import intcomma
from django.template.defaultfilters import floatformat
from django.utils.translation import gettext as _

from broadcasts.features.control import comparisons
from broadcasts.features.control.comparisons import Comparison
from broadcasts.features.control.effects import Estimate, Group, Verdict
from broadcasts.models import Automation, Run
from subscribers import money

_TONES = {Verdict.WORKED: "is-good", Verdict.HARMED: "is-bad"}


@dataclass(frozen=True)
class ControlCard:
    comparison: Comparison

    @property
    def tone(self) -> str:
        return _TONES.get(self.comparison.effect.verdict, "")

    @property
    def conclusion(self) -> str:
        return {
            Verdict.WORKED: _("Yes. It brought more people to the goal than chance explains."),
            Verdict.HARMED: _("No. Clearly fewer people reached the goal with it than without."),
            Verdict.UNCLEAR: _("It made no clear difference: the gap could be chance."),
            Verdict.TOO_SMALL: _("The groups are too small to tell, or too few reached the goal."),
        }[self.comparison.effect.verdict]

    @property
    def columns(self) -> list[tuple[Group, str, str]]:
        """Each group, with its rate and its value per person."""
        effect = self.comparison.effect
        return [
            (group, percent(group.rate), self._money(group.value / max(1, group.people)))
            for group in (effect.treated, effect.control)
        ]

    @property
    def extras(self) -> list[str]:
        return list(self._extras())

    def _extras(self) -> Iterator[str]:
        effect = self.comparison.effect
        if not (effect.extra_people and effect.treated.reached_goal + effect.control.reached_goal):
            return
        words = _("Extra people who reached the goal: about %(best)s, likely %(low)s to %(high)s.")
        yield words % _worded(effect.extra_people, lambda people: intcomma(round(people)))
        if value := effect.extra_value:
            words = _("Extra value: about %(best)s, likely %(low)s to %(high)s.")
            # Cents would feign a precision that a wide range does not have.
            places = 0 if value.high - value.low > 20 else 4
            yield words % _worded(value, lambda amount: self._money(round(amount, places)))

    def _money(self, amount: float) -> str:
        return money.in_words(amount, self.comparison.bot.currency)


def percent(rate: float) -> str:
    return f"{floatformat(100 * rate, 2 if 0 < rate < 0.01 else 1)}%"


def of_run(run: Run) -> dict[str, object]:
    return {"control_card": (comparison := comparisons.of_run(run)) and ControlCard(comparison)}


def of_automation(automation: Automation) -> list[ControlCard]:
    return list(map(ControlCard, comparisons.of_automation(automation)))


def _worded(figure: Estimate, in_words: Callable[[float], str]) -> dict[str, str]:
    return {
        name: in_words(number).replace("-", "\N{MINUS SIGN}")
        for name, number in figure._asdict().items()
    }
