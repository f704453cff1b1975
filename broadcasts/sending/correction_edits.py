"""Which requests a correction needs: one for each message or file that has changed."""

from collections.abc import Iterable
from typing import NamedTuple

from broadcasts.composing.message import Message, Place
from broadcasts.models import Run


class Edit(NamedTuple):
    arm: int = 0
    part: int = 0
    item: int = 0  # of an album, whose first also has the caption
    replaces_file: bool = False


def of(correction: Run) -> list[Edit]:
    if correction.edits is None:
        return [Edit()]
    return [Edit(*stored) for stored in correction.edits]


def needed(old: Message, new: Message, earlier: Iterable[Edit]) -> list[Edit]:
    """`earlier` are those of the last correction, which may not have reached everyone."""
    replaces_file: dict[tuple[int, int, int], bool] = {}
    for edit in [*earlier, *_between(old, new)]:
        message = new.by_place.get(Place(edit.arm, edit.part))
        if message and edit.item < message.size:
            is_file = (
                edit.replaces_file
                and message.kind.replaces_files
                and bool(_files_beside_text(message))
            )
            replaces_file[edit[:3]] = is_file or replaces_file.get(edit[:3], False)
    return [Edit(*where, is_file) for where, is_file in sorted(replaces_file.items())]


def has_same_shape(old: Message, new: Message) -> bool:
    """Whether each message in a chat has its counterpart, with as many files."""

    def shape(whole: Message) -> dict[Place, int]:
        return {place: len(_files_beside_text(each)) for place, each in whole.by_place.items()}

    return shape(old) == shape(new)


def _files_beside_text(message: Message) -> list[tuple[str, bool]]:
    spoilers = ("spoiler" in file for file in message.media)
    files = list(zip(message.upload_keys, spoilers, strict=True))
    return [] if message.kind.has_files_in_text else files


def _between(old: Message, new: Message) -> Iterable[Edit]:
    for place, after in new.by_place.items():
        before = old.by_place.get(place)
        if not before or before == after:
            continue
        keys = zip(_files_beside_text(before), _files_beside_text(after), strict=False)
        files = [item for item, (was, now) in enumerate(keys) if was != now]
        yield from (Edit(*place, item, True) for item in files)
        # A poll differs only in its stored languages, when another message gains a translation.
        is_editable = not after.kind.why_uneditable
        is_reworded = before.variants != after.variants
        if is_editable and (
            not files or is_reworded or before.caption_above != after.caption_above
        ):
            yield Edit(*place)
