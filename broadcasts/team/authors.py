"""Who wrote what a version of a campaign says, so that none of them approves it."""

from collections.abc import Iterable

from broadcasts.models import Author, Campaign, Version
from broadcasts.team import descriptions
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change
from broadcasts.team.similarity import has_trace


def of(version: Version, only_content: bool = False) -> set[int]:
    """The ids of their accounts."""
    rows = _present_in(version)
    return {row.user_id for row in rows if descriptions.is_content(row.part) or not only_content}


def note(campaign: Campaign, changes: Iterable[Change], actor: Actor) -> None:
    """`campaign` must be locked."""
    for change in changes:
        if change.name in ("name", "goal_event", "goal_days"):  # only staff see these
            continue
        earlier = campaign.authors.filter(part=change.name)
        earlier.filter(is_approved=True).delete()  # those words are not their writer's alone
        if descriptions.is_text(change.name):
            earlier.filter(words="").update(words=change.old)
        elif not (descriptions.is_content(change.name) or has_trace(change.old, change.new)):
            earlier.delete()
        if actor.person:
            row, _is_new = campaign.authors.get_or_create(user=actor.person, part=change.name)
            if descriptions.is_text(change.name):
                lines = [*row.words.splitlines(), *change.new.splitlines()]
                row.words = "\n".join(dict.fromkeys(lines))
                row.save(update_fields=["words"])


def note_approval(version: Version, only_content: bool) -> None:
    """Writers stay until their words are changed, or they could approve a wider audience."""
    rows = version.campaign.authors.all()
    approved = [row.pk for row in _present_in(version) if descriptions.is_content(row.part)]
    rows.filter(pk__in=approved).update(is_approved=True)
    if not only_content:
        rows.filter(
            pk__in=[row.pk for row in rows if not descriptions.is_content(row.part)]
        ).delete()


def copy(original: Campaign, duplicate: Campaign) -> None:
    Author.objects.bulk_create(
        Author(campaign=duplicate, user_id=row.user_id, part=row.part, words=row.words)
        for row in original.authors.all()
    )


def inherit(defaults: Campaign, campaign: Campaign) -> None:
    """Whoever set one of the defaults wrote the new campaign too, if it has kept that one."""
    given, kept = descriptions.of_campaign(defaults), descriptions.of_campaign(campaign)
    plain = descriptions.of_campaign(Campaign(bot=campaign.bot))
    for source in defaults.authors.all():
        if (value := given.get(source.part, "")) == plain.get(source.part, ""):
            continue
        if descriptions.is_text(source.part):
            # Only words that are in the footer still. `of` looks for them in each version.
            lines = [line for line in source.words.splitlines() if line and has_trace(line, value)]
            if not lines:
                continue
        elif kept.get(source.part) == value:
            lines = []
        else:
            continue
        row, _is_new = campaign.authors.get_or_create(user_id=source.user_id, part=source.part)
        row.words = "\n".join([*row.words.splitlines(), *lines])
        row.save(update_fields=["words"])


def _present_in(version: Version) -> list[Author]:
    """Words are looked for in all of it, since they can be moved, or removed and put back."""
    parts = descriptions.of_version(version)
    content = "\n".join(text for name, text in parts.items() if descriptions.is_content(name))
    rows = Author.objects.filter(campaign=version.campaign)
    return [row for row in rows if has_trace(row.words, content)]
