"""Turns stored, JSON-safe descriptions of "these subscribers" into queries."""

from collections.abc import Callable, Collection
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import (
    BooleanField,
    Case,
    Count,
    Exists,
    ExpressionWrapper,
    F,
    OuterRef,
    Q,
    QuerySet,
    Value,
    When,
)
from django.db.models.functions import Coalesce, Concat

from subscribers import (
    counted_people,
    extensions,
    import_undo,
    segments,
    sign_up_links,
    tagging,
    value_queries,
)
from subscribers.audiences import Audience, Condition, SegmentRule, Selection
from subscribers.models import IS_CHAT, Bot, ChatType, Status, Subscriber

_MOST_SEARCHED = 1000  # characters; SQLite refuses a very long pattern

# The queries of those keys of a selection that read what has been sent.
ADDED: dict[str, Callable[[Any], Q]] = {}


def selected(selection: Selection) -> QuerySet[Subscriber]:
    return Subscriber.objects.filter(_selection_query(selection))


def recipients(bot_id: int, audience: Audience) -> QuerySet[Subscriber]:
    """The active subscribers in an audience, each once."""
    return meant(bot_id, audience).filter(Status.ACTIVE.condition)


def meant(bot_id: int, audience: Audience) -> QuerySet[Subscriber]:
    """The subscribers whom an audience describes, whatever their status."""
    found = Subscriber.objects.filter(bot=bot_id)
    if "list" in audience:
        found = found.filter(list_rows__recipient_list=audience["list"], list_rows__group="ready")
    wanted = _matching(bot_id, audience)
    if chats := audience.get("chats"):
        wanted = wanted and (wanted | Q(pk__in=chats))  # an empty one has them already
    return found.filter(wanted)


def _matching(bot_id: int, audience: Audience) -> Q:
    if audience.get("without_people") and audience.get("without_chats"):
        return Q(pk__in=[])
    query = any_of(bot_id, audience.get("tags"), audience.get("segments"))
    if audience.get("without_people"):
        query &= IS_CHAT
    if audience.get("without_chats"):
        query &= ~IS_CHAT
    if audience.get("excluded_tags"):
        query &= ~segments.has_any_tag(audience["excluded_tags"])
    for rule in audience.get("excluded_segments", []):
        # A comparison with a missing number is NULL, and NOT NULL would drop the subscriber.
        matches = Coalesce(segments.query(rule, bot_id), Value(False), output_field=BooleanField())
        query &= ~Q(matches)
        for condition in rule["conditions"]:
            query &= ~segments.set_aside(condition)
    chosen = audience.get("selection", {})
    if chosen and "chats" in audience:  # as an alternative, its joins would repeat those chats
        return query & Q(pk__in=selected(chosen))
    return query & _selection_query(chosen)


def people_by_zone(among: QuerySet[Subscriber]) -> dict[str, int]:
    return dict(among.values_list("time_zone").annotate(Count("pk")).order_by())


def groups_and_channels(among: QuerySet[Subscriber]) -> tuple[int, int]:
    kinds = among.filter(IS_CHAT).values_list("chat_type").annotate(Count("pk"))
    counts = dict(kinds.order_by())
    return counts.get(ChatType.GROUP, 0), counts.get(ChatType.CHANNEL, 0)


def conditions_in(audience: Audience) -> list[Condition]:
    rules = [*audience.get("segments", []), *audience.get("excluded_segments", [])]
    if rule := audience.get("selection", {}).get("segment"):
        rules.append(rule)
    return [condition for rule in rules for condition in rule["conditions"]]


def tags_wanted(audience: Audience) -> set[int]:
    """The tags whose loss can take someone out of the audience."""
    found = {int(c["value"]) for c in conditions_in(audience) if c["field"] == "tag"}
    if tag_id := audience.get("selection", {}).get("tag"):
        found.add(tag_id)
    return found.union(audience.get("tags", []))


def left_by_choice(bot_id: int, audience: Audience, ids: Collection[int]) -> set[int]:
    """The ids of these subscribers who are out of the audience since they left a topic of it."""
    if not (wanted := tags_wanted(audience)):
        return set()
    leavers = {pk for pk, tag_id in tagging.left_topics(ids) if tag_id in wanted}
    if not leavers:
        return set()
    still_in = recipients(bot_id, audience).filter(pk__in=leavers)
    return leavers - set(still_in.values_list("pk", flat=True))


def search(text: str, prefix: str = "") -> Q:
    """Every word must be part of a name or username, or be the chat id.

    Or else the whole text is the external id.
    """
    query, text = Q(), text[:_MOST_SEARCHED].replace("\0", "").strip()
    for word in text.split()[:5]:
        names, wanted = f"{prefix}searched_names", word.removeprefix("@")
        if wanted.isascii():
            matches = Q(**{f"{names}__contains": wanted.lower()})
        else:  # the database may have folded the stored names in ASCII only
            matches = value_queries.name_contains(F(names), wanted)
        if word.removeprefix("-").isdecimal() and len(word) < 18:
            by_id = Q(**{f"{prefix}chat_id": int(word)})
            # A long number is no name, and an id alone is found without reading every row.
            matches = by_id if len(word) > 5 else matches | by_id
        query &= matches
    # Looked up apart, because as an alternative in the query it would use no index.
    holders = Subscriber.objects.filter(bot__in=Bot.objects.all(), external_id=text)
    ids = list(holders.values_list("pk", flat=True))
    return query | Q(**{f"{prefix}pk__in": ids}) if ids else query


def inexactness(text: str, prefix: str = "") -> Case:
    """Sorts what `search` finds: that very id or username, that name, part of it, and the rest."""
    wanted = " ".join(text[:_MOST_SEARCHED].replace("\0", "").split())
    username, first, last = (F(prefix + name) for name in ("username", "first_name", "last_name"))
    is_them = value_queries.same_letters(username, wanted.removeprefix("@"))
    is_them |= Q(**{f"{prefix}external_id": wanted})
    if wanted.removeprefix("-").isdecimal() and len(wanted) < 18:
        is_them |= Q(**{f"{prefix}chat_id": int(wanted)})
    # The space lets one comparison find those who have no last name too.
    whole = Concat(first, Value(" "), last)
    is_name = value_queries.same_letters(whole, wanted if " " in wanted else f"{wanted} ")
    is_part = value_queries.same_letters(first, wanted) | value_queries.same_letters(last, wanted)
    return Case(When(is_them, then=0), When(is_name, then=1), When(is_part, then=2), default=3)


def any_of(bot_id: int, tag_ids: list[int] | None, rules: list[SegmentRule] | None) -> Q:
    # Each keeps its brackets, because SQLite refuses a chain of 1,000 ORs.
    parts = [
        Q(ExpressionWrapper(segments.query(rule, bot_id), BooleanField())) for rule in rules or []
    ]
    if tag_ids:
        parts.append(segments.has_any_tag(tag_ids))
    return reduce(or_, parts, Q())


def _selection_query(selection: Selection) -> Q:
    if unknown := selection.keys() - Selection.__annotations__:
        raise ValueError(f"A selection has no filter {min(unknown)!r}.")
    extensions.load()
    builders: dict[str, Callable[[Any], Q]] = {
        "ids": lambda ids: Q(pk__in=ids),
        "search": search,
        "status": lambda status: Status(status).condition,
        "tag": lambda tag_id: segments.has_any_tag([tag_id]),
        "language": segments.speaks,
        "segment": lambda rule: segments.query(rule, selection["bot"]),
        "link": sign_up_links.joined_by,
        "counted": counted_people.query,
        "named_by_import": import_undo.named_by,
        **ADDED,
    }
    query = Q()
    for name, value in selection.items():
        query &= builders[name](value) if name in builders else Q(**{name: value})
    # A run's control group is no part of those who missed it, so it must be asked for by name.
    if (run_id := selection.get("deliveries__run")) and "deliveries__reason" not in selection:
        held = Subscriber.objects.filter(deliveries__run=run_id, deliveries__reason="control")
        query &= ~Q(Exists(held.filter(pk=OuterRef("pk"))))
    return query
