"""Copies and clears an attribute's values, for one batch of an `AttributeChange`."""

import json
from collections.abc import Collection

from subscribers import attributes, batches
from subscribers.models import AttributeChange, Subscriber


def apply(change: AttributeChange, ids: Collection[int]) -> None:
    people = Subscriber.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True)
    source, changed = change.source and change.source.name, {}
    for pk, before in people.values_list("pk", "attributes"):
        after = {name: value for name, value in before.items() if name != change.name}
        if source in before:
            after[change.name] = before[source]
        if after != before:
            changed[pk] = after
    if changed:
        values = batches.by_own_id(json.dumps(changed))
        Subscriber.objects.filter(pk__in=changed).update(attributes=values)


def keep_copies(bot_id: int, ids: Collection[int]) -> None:
    """What is written while an attribute is being renamed goes to its new name too."""
    for change in attributes.changes_under_way(bot_id):
        if change.source_id:
            apply(change, ids)
