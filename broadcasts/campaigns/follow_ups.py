"""A draft for one group of a run's recipients. Who is in the group is decided when it is sent."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from broadcasts.campaigns import campaigns, defaults
from broadcasts.composing import posts
from broadcasts.models import Campaign, Run
from broadcasts.models.run_groups import RunGroup
from broadcasts.sending import follow_up_repeats
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers import segments, selection, tagging
from subscribers.audiences import FollowUp, Selection
from subscribers.errors import Refusal
from subscribers.models import ConsentEvent
from subscribers.phrases import gettext as _

_NAME_LENGTH = 200


def register() -> None:
    selection.ADDED["follow_up"] = _query


def selection_of(run: Run, group: RunGroup) -> Selection:
    return {"follow_up": {"run": run.pk, "group": group.value}}


def check(run: Run) -> None:
    if run.parent_id:
        raise Refusal(_("Write to them from the report of the original run."))
    run.require_deliveries()


def can_copy(run: Run) -> bool:
    """A message that is filled in from a program, a feed or a list would lack its data."""
    campaign = run.campaign
    return not (run.is_rolling or run.data or campaign.goes_to_list or campaign.built_in)


@transaction.atomic
def create(run: Run, group: RunGroup, actor: Actor, copies: bool = False) -> Campaign:
    check(run)
    name = f"{group.label}: {run.campaign.name}"[:_NAME_LENGTH]
    fields: dict[str, object] = {"name": name, "selection": selection_of(run, group)}
    if not (copies and can_copy(run)):
        return defaults.create_campaign(run.bot, actor, **fields)
    fields |= {"control": 0, "expires_at": None, "only_channels": False, "matching_channels": False}
    copy, _missing = campaigns.duplicate(run.campaign, run.bot, actor, **fields)
    before = edits.begin(copy)
    for field in [*Campaign.AUDIENCE, "channels"]:  # or today's tags would narrow the group
        getattr(copy, field).clear()
    if run.winner is not None:
        _keep_only(copy, run.winner)
    edits.record(copy, before, actor)
    return copy


def _keep_only(copy: Campaign, arm: int) -> None:
    """The test has been decided, so the follow-up does not hold it again."""
    post = posts.stored(copy)[arm : arm + 1]
    if kept := [written.part.pk for each in post for written in each]:
        copy.parts.exclude(pk__in=kept).delete()
        copy.parts.update(arm=0)


def _query(given: FollowUp) -> Q:
    run = Run.objects.select_related("campaign", "version").get(pk=given["run"])
    if run.cleaned:  # its rows may be half gone
        return Q(pk__in=[])
    rows = run.deliveries.filter(RunGroup(given["group"]).condition(run))
    found = Q(Exists(rows.filter(subscriber=OuterRef("pk")))) & ~_has_left_its_topics(run)
    if given["group"] == RunGroup.MISSED:
        found &= ~follow_up_repeats.has_it_from_another(run, "pk")
    return found


def _has_left_its_topics(run: Run) -> Q:
    if not (wanted := selection.tags_wanted(run.version.audience)):
        return Q()
    leavings = ConsentEvent.objects.filter(
        subscriber=OuterRef("pk"),
        kind=ConsentEvent.Kind.TOPIC_OFF,
        subject__in=[tagging.subject_of(tag_id) for tag_id in wanted],
        at__gte=run.started_at,
    )
    return Q(Exists(leavings)) & ~segments.has_any_tag(wanted)
