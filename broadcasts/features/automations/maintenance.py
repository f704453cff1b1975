"""What the clean-up, erasure, deletions, renaming and a step of the clock mean for automations."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import F, Model, Q, QuerySet

from broadcasts.campaigns import attribute_uses, references
from broadcasts.features.automations import enrolment_store
from broadcasts.models import Automation, Campaign, Enrolment, Step
from subscribers import clock
from subscribers.models import Attribute, SignUpLink, Subscriber, Tag


def old_enrolments(before: datetime) -> Iterator[QuerySet[Model]]:
    # Where a person goes through only once, their row is what says so.
    needs_none = Q(repeats=True) | Q(deleted=True) | Q(kind=Automation.Kind.DATE)
    for step in Step.objects.filter(automation__in=Automation.objects.filter(needs_none)):
        yield step.enrolments.filter(ending__gt="", ended_at__lt=before)


def erase(subscriber: Subscriber, route: str) -> None:
    enrolment_store.forget(subscriber.enrolments.all())


def follow_clock_back(now: datetime, step: timedelta) -> None:
    # Their task works out from `since` when they are really due.
    begun_ahead = Enrolment.objects.filter(Enrolment.IS_OPEN, due_at__gt=now, since__gt=now)
    begun_ahead.update(since=F("since") - step, due_at=now)
    asked_ahead = Enrolment.objects.filter(Enrolment.IS_OPEN, asked_at__gt=now)
    asked_ahead.filter(awaited=None).update(due_at=now)
    asked_ahead.update(asked_at=F("asked_at") - step)


def require_unused_tag(tag: Tag) -> None:
    steps = Step.objects.filter(tag=tag, removed=False).values("automation")
    using = Automation.objects.filter(Q(tag=tag) | Q(ending_tag=tag) | Q(pk__in=steps))
    references.refuse_if_any(using[:1])


def require_unused_link(link: SignUpLink) -> None:
    references.refuse_if_any(Automation.objects.filter(link=link)[:1])


def require_unused_campaign(campaign: Campaign) -> None:
    references.refuse_if_any(step.automation for step in campaign.steps.filter(removed=False)[:1])


def using_attribute(attribute: Attribute) -> Iterator[Automation]:
    asking = Step.objects.filter(store=attribute.name, removed=False)
    live = attribute.bot.automations.filter(deleted=False)
    yield from live.filter(Q(attribute=attribute.name) | Q(pk__in=asking.values("automation")))
    for automation in live.filter(enrolling__isnull=False):
        if attribute_uses.conditions_on(attribute.name, automation.enrolling):
            yield automation


def follow_attribute(attribute: Attribute, name: str) -> None:
    automations = attribute.bot.automations
    Step.objects.filter(automation__bot=attribute.bot, store=attribute.name).update(store=name)
    # A search for dates that is under way has the old name, so it starts again.
    automations.filter(attribute=attribute.name).update(attribute=name, dates_due_at=clock.now())
    for automation in automations.filter(enrolling__isnull=False).select_for_update(no_key=True):
        attribute_uses.rename_in(automation.enrolling, attribute.name, name)
        automation.save(update_fields=["enrolling"])
