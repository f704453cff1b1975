"""An automation's figures, step by step."""

from collections import Counter
from dataclasses import dataclass, field

from django.db.models import Count

from broadcasts.features.automations import step_versions, summaries
from broadcasts.models import Answer, Automation, Click, Delivery, Enrolment, Run, Step
from broadcasts.reporting import clicks, goals
from broadcasts.sending import progress


@dataclass
class Figures:
    step: Step
    people: Counter[str] = field(default_factory=Counter)  # by how it ended there, or ""
    # By state. Whoever left without their message counts as having left, and not here too.
    deliveries: Counter[str] = field(default_factory=Counter)
    clicked: int = 0
    answered: int = 0

    @property
    def words(self) -> str:
        return summaries.step(self.step)

    @property
    def problem(self) -> str:
        return step_versions.problem_of(self.step)

    @property
    def waiting(self) -> int:
        return self.people[""]

    @property
    def left(self) -> int:
        return self.people.total() - self.waiting - self.people[Enrolment.Ending.FINISHED]


class Report:
    def __init__(self, automation: Automation) -> None:
        steps = automation.steps.select_related("campaign__published", "tag")
        by_id = {step.pk: Figures(step, Counter(step.forgotten)) for step in steps}
        for figures in by_id.values():
            figures.step.automation = automation
        enrolments = Enrolment.objects.filter(step__in=list(by_id)).values_list("step", "ending")
        for step_id, ending, count in enrolments.annotate(count=Count("*")).order_by():
            by_id[step_id].people[ending] += count
        for run in Run.objects.filter(step__in=list(by_id)).defer("timeline"):
            totals = [t for t in progress.totals(run) if t.reason not in Delivery.LEAVING]
            by_id[run.step_id or 0].deliveries.update(progress.by_state(totals))
        clicked = Click.objects.filter(link__run__step__in=list(by_id)).values_list(
            "link__run__step"
        )
        for step_id, count in clicked.annotate(people=clicks.count_people()).order_by():
            by_id[step_id].clicked = count
        given = Answer.objects.filter(Answer.IS_STANDING, run__step__in=list(by_id)).values_list(
            "run__step"
        )
        for step_id, count in given.annotate(count=Count("*")).order_by():
            by_id[step_id].answered = count
        of_steps = Run.objects.filter(step__in=list(by_id))
        self.goals = goals.tallies(of_steps, automation.goal_event)
        self._all = list(by_id.values())
        self.steps = [figures for figures in self._all if not figures.step.removed]

    @property
    def removed(self) -> list[Figures]:
        """The steps that are gone, if they have any numbers."""
        gone = [each for each in self._all if each.step.removed]
        return [each for each in gone if each.deliveries.total() or each.waiting or each.left]

    @property
    def forgotten(self) -> int:
        return sum(sum(figures.step.forgotten.values()) for figures in self._all)

    @property
    def entered(self) -> int:
        return sum(figures.people.total() for figures in self._all)

    @property
    def inside(self) -> int:
        return sum(figures.waiting for figures in self._all)

    @property
    def left(self) -> int:
        return sum(figures.left for figures in self._all)

    @property
    def finished(self) -> int:
        return self.entered - self.inside - self.left
