from collections.abc import Iterator

from broadcasts.features.automations import enrolment_store, scheduler, step_versions
from broadcasts.models import Automation
from broadcasts.registry import Gauge
from subscribers import clock


def gauges() -> Iterator[Gauge]:
    automations = list(Automation.objects.filter(deleted=False).select_related("bot"))
    inside, late = enrolment_store.people_inside(automations), set(scheduler.overdue(clock.now()))
    held = set(step_versions.live_sends().filter(is_held=True).values_list("automation", flat=True))
    rows = [(each.bot.username, each.pk, inside[each.pk]) for each in automations]
    yield Gauge("enrolments", "People who are in an automation", "bot automation", rows)
    rows = [(each.bot.username, each.pk, each.pk in held or each in late) for each in automations]
    text = "Whether people wait at a step that cannot be sent, or is overdue"
    yield Gauge("automation_stuck", text, "bot automation", rows)
