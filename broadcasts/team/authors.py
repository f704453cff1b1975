"""Who wrote what a campaign says now, so that none of them approves it."""

from collections.abc import Iterable

from broadcasts.models import Author, Campaign
from broadcasts.team import describing
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change


def of(campaign: Campaign, only_content: bool = False) -> set[int]:
    """The ids of their accounts."""
    rows = [*campaign.authors.all(), *_creator(campaign)]
    return {row.user_id for row in rows if describing.is_content(row.part) or not only_content}


def note(campaign: Campaign, changes: Iterable[Change], actor: Actor) -> None:
    """`campaign` must be locked."""
    Author.objects.bulk_create(_creator(campaign))
    new, changes = [], list(changes)
    # Words can move from one message to another, where this would not find them again.
    can_move = campaign.parts.exists() or any(
        describing.is_of_later_message(c.name) for c in changes
    )
    for change in changes:
        if change.name in ("name", "goal_event", "goal_days"):  # only staff see these
            continue
        earlier = campaign.authors.filter(part=change.name)
        if can_move or set(change.old.split()) & set(change.new.split()):
            # Some of the earlier words stay. Only approved ones are no longer their writer's alone.
            earlier.filter(is_approved=True).delete()
        elif change.old:
            earlier.delete()
        if actor.person:
            new.append(Author(campaign=campaign, user=actor.person, part=change.name))
    Author.objects.bulk_create(new, ignore_conflicts=True)


def note_approval(campaign: Campaign, only_content: bool) -> None:
    """Writers stay until their words are changed, or they could approve a wider audience."""
    Author.objects.bulk_create(_creator(campaign))
    rows = campaign.authors.all()
    content = [row.pk for row in rows if describing.is_content(row.part)]
    rows.filter(pk__in=content).update(is_approved=True)
    if not only_content:
        rows.exclude(pk__in=content).delete()


def copy(original: Campaign, duplicate: Campaign) -> None:
    Author.objects.bulk_create(
        Author(campaign=duplicate, user_id=row.user_id, part=row.part)
        for row in [*original.authors.all(), *_creator(original)]
    )


def _creator(campaign: Campaign) -> list[Author]:
    """Whoever made the campaign wrote its text, until somebody is known to have."""
    if not campaign.created_by_id or campaign.authors.filter(part="text").exists():
        return []
    return [Author(campaign=campaign, user_id=campaign.created_by_id, part="text")]
