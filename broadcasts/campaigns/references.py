"""What refers to a tag, segment or campaign. Deleting one in use would change who gets what."""

from collections.abc import Iterable, Iterator

from django.db.models import Model, Q

from broadcasts import registry
from broadcasts.campaigns import conditions, recent_runs, tested_tags
from broadcasts.models import Button, Campaign, Run, Version
from subscribers import selection
from subscribers.audiences import Audience, Condition
from subscribers.errors import Refusal
from subscribers.models import Segment, SignUpLink, Tag
from subscribers.phrases import gettext as _


def require_unused_tag(tag: Tag) -> None:
    is_chosen = Q(tags=tag) | Q(excluded_tags=tag) | Q(first_tags=tag)
    users = [str(campaign) for campaign in Campaign.with_hidden.filter(is_chosen)[:1]]
    users += [name for name, c in _conditions() if (c["field"], c["value"]) == ("tag", str(tag.pk))]
    users += _giving(tag) + tested_tags.users_of(tag)
    for name, audience in _audiences():
        ids = [*audience.get("tags", []), *audience.get("excluded_tags", [])]
        if tag.pk in (*ids, audience.get("selection", {}).get("tag")):
            users.append(name)
    refuse_if_any(users)
    _ask_features(tag)


def require_free_name(tag: Tag) -> None:
    """Checks a tag before it is renamed, because answers and messages know it by name."""
    refuse_if_any(_giving(tag) + tested_tags.users_of(tag))


def _giving(tag: Tag) -> list[str]:
    buttons = Button.objects.filter(part__campaign__bot=tag.bot_id, part__campaign__archived=False)
    given = buttons.exclude(tag="").values_list("part__campaign__name", "tag")
    return [campaign for campaign, name in given if name.strip().lower() == tag.name.lower()]


def require_unused_link(link: SignUpLink) -> None:
    _ask_features(link)


def require_unused_segment(segment: Segment) -> None:
    users = Campaign.with_hidden.filter(
        Q(segments=segment) | Q(excluded_segments=segment) | Q(first_segments=segment)
    )
    refuse_if_any([str(campaign) for campaign in users[:1]])


def require_unused_campaign(campaign: Campaign) -> None:
    if campaign.runs.exists():
        raise Refusal(_("It has been sent, and its reports need it. Archive it instead."))
    if campaign.schedules.exists():
        raise Refusal(_("It has a schedule: delete that first."))
    _ask_features(campaign)
    require_no_condition(conditions.FIELD, campaign)


def require_no_condition(field: str, campaign: Campaign) -> None:
    """Refuses if a condition names the campaign, in a field whose values start with its id."""
    named = [(name, c["value"]) for name, c in _conditions() if c["field"] == field]
    refuse_if_any([name for name, value in named if value.partition(":")[0] == str(campaign.pk)])


def campaigns_in_segments() -> set[int]:
    return {int(c["value"]) for _name, c in _conditions() if c["field"] == conditions.FIELD}


def days_counted_in_segments() -> int:
    """How far back any segment counts the messages that people were sent."""
    counted = (int(c["value"]) for _name, c in _conditions() if c["field"] == recent_runs.FIELD)
    return max(counted, default=0)


def refuse_if_any(users: Iterable[object]) -> None:
    for user in users:
        raise Refusal(_("“%s” uses it: change that first.") % user)


def _ask_features(row: Model) -> None:
    for model, check in registry.added().deletion_checks:
        if isinstance(row, model):
            check(row)


def _audiences() -> Iterator[tuple[str, Audience]]:
    """The audiences that may yet be evaluated."""
    live = Campaign.objects.filter(archived=False)
    unplanned = Run.objects.filter(planned=False).values("version")
    frozen = Version.objects.filter(Q(pk__in=live.values("published")) | Q(pk__in=unplanned))
    for name, audience, rules in frozen.values_list("campaign__name", "audience", "rules"):
        yield name, audience
        yield name, rules.get("first", {})
    for name, selected in live.exclude(selection={}).values_list("name", "selection"):
        yield name, {"selection": selected}


def _conditions() -> Iterator[tuple[str, Condition]]:
    for segment in Segment.objects.all():
        yield from ((segment.name, condition) for condition in segment.conditions)
    for name, audience in _audiences():
        yield from ((name, condition) for condition in selection.conditions_in(audience))
