"""Who has had a message since a backup: of its runs, and of its automations' steps."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Value
from pydantic import BaseModel

from broadcasts.maintenance.backups import any_version
from broadcasts.models import Delivery, Enrolment, Reason, Run, SpentKey, Step, Version
from broadcasts.sending import progress
from subscribers import batches

_State = Delivery.State
_ADDED_LATER = {"direct": 0, "part": 0, "text": ""}
_OF_A_TEST = ("winner", "won_by", "test_ends_at")
_STORED = [field.attname for field in Delivery._meta.fields]
_COPIED = ("state", "reason", "at", "message_ids", "variant", "version_id", "part", "text", "claim")


class Arrival(NamedTuple):
    """A delivery that is, or may be, in its chat."""

    chat_id: int
    state: str
    reason: str
    at: datetime | None
    message_ids: list[int] | None
    variant: str
    version: int | None
    direct: int
    part: int
    text: str


class RunSince(NamedTuple):
    key: str
    started_at: datetime
    arrivals: list[Arrival]
    decision: tuple[int, str, datetime] | None  # of its A/B test


class StepSince(NamedTuple):
    step: int
    campaign: int
    chats: list[tuple[int, str | None]]  # each with its enrolment's occasion


class Deliveries(BaseModel):
    runs: list[RunSince] = []
    steps: list[StepSince] = []


def read(since: datetime, until: datetime) -> Deliveries:
    """The backup was made between these two times."""
    runs = Run.objects.filter(Q(ended_at=None) | Q(ended_at__gte=since))
    has, of_runs = any_version.fields(Delivery), any_version.fields(Run)
    arrived = Q(state__in=(_State.SENT, _State.UNKNOWN, _State.SENDING))
    arrived |= Q(part__gt=0) if "part" in has else Q()
    rows = Delivery.objects.filter(arrived, chat_id__isnull=False)
    columns = [
        Value(_ADDED_LATER[name]) if name in _ADDED_LATER.keys() - has else F(name)
        for name in Arrival._fields
    ]
    found = Deliveries()
    for pk, key, started_at in runs.filter(started_at__lte=until).values_list(
        "pk", "key", "started_at"
    ):
        decided = runs.filter(pk=pk, winner__isnull=False).values_list(*_OF_A_TEST)
        arrivals = list(map(Arrival._make, rows.filter(run=pk).values_list(*columns).iterator()))
        decision = decided.first() if "winner" in of_runs else None
        found.runs.append(RunSince(key, started_at, arrivals, decision))
    if "step" in of_runs:
        of_steps = runs.filter(step__isnull=False, kind=Run.Kind.SEND)
        for pk, step, campaign, automation in of_steps.values_list(
            "pk", "step", "campaign", "step__automation"
        ):
            found.steps.append(StepSince(step, campaign, _chats(rows.filter(run=pk), automation)))
    return found


def spend_steps(deliveries: Deliveries) -> None:
    """Call it before the steps that have fallen due are written off."""
    steps = Step.objects.select_related("automation__bot").in_bulk()
    for pk, campaign, chats in deliveries.steps:
        if (step := steps.get(pk)) and step.campaign_id == campaign:
            SpentKey.spend(
                SpentKey.of_step(step.automation, step, chat_id, occasion or "")
                for chat_id, occasion in chats
            )


def record(deliveries: Deliveries) -> int:
    """Call it once the open deliveries are unknown. Returns how many turn out to be sent."""
    total = 0
    for key, started_at, arrivals, decision in deliveries.runs:
        if not (run := Run.objects.filter(key=key, started_at=started_at).first()):
            continue
        sent = _record_arrivals(run, arrivals)
        row = Run.objects.filter(pk=run.pk)
        row.update(sent=F("sent") + sent)
        if decision:
            row.filter(winner=None).update(**dict(zip(_OF_A_TEST, decision, strict=True)))
        if run.ended_at and not run.cleaned:
            row.update(totals=progress.count_ledger(run))
        total += sent
    return total


def _chats(rows: QuerySet[Delivery], automation: int) -> list[tuple[int, str | None]]:
    theirs = Enrolment.objects.filter(
        subscriber=OuterRef("subscriber"), automation=automation, started_at__lte=OuterRef("at")
    )
    occasion = Subquery(theirs.order_by("-pk").values("occasion")[:1])
    return list(rows.values_list("chat_id", occasion))


def _record_arrivals(run: Run, arrivals: list[Arrival]) -> int:
    by_chat = {(each.chat_id, each.direct): each for each in arrivals}
    versions = set(Version.objects.filter(campaign=run.campaign_id).values_list("pk", flat=True))
    sent = 0
    for ids in batches.of_ids(run.deliveries.exclude(state=_State.SENT)):
        changed = []
        for row in Delivery.objects.filter(pk__in=ids).values(*_STORED):
            later = by_chat.get((row["chat_id"], row["direct_id"]))
            if not later or later.part < row["part"]:  # the backup may be the newer of the two
                continue
            if later.state in Delivery.OPEN:
                later = later._replace(state=_State.UNKNOWN, reason=Reason.RESTORED, at=row["at"])
            version = later.version if later.version in versions else row["version_id"]
            values = later._asdict() | {"version_id": version, "claim": None}
            changed.append(row | {name: values[name] for name in _COPIED})
            sent += later.state == _State.SENT
        Delivery.objects.bulk_create(
            [Delivery(**row) for row in changed],
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=list(_COPIED),
        )
    return sent
