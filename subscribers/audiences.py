"""The stored shapes of an audience, a selection and a segment's rule.

Versions are hashed as they are stored, so a key is never renamed, and is left out while unused.
"""

from typing import NotRequired, TypedDict


class Condition(TypedDict):
    field: str  # a key of `segments.FIELDS`
    operator: str
    value: str
    name: NotRequired[str]  # of an attribute, an event or a kind of activity
    count: NotRequired[str]  # of messages
    bot: NotRequired[int]  # only while it becomes a query


class SegmentRule(TypedDict):
    name: str
    match: str
    conditions: list[Condition]


class FollowUp(TypedDict):
    run: int
    group: str  # a `RunGroup`


class Selection(TypedDict, total=False):
    """The filters of a list. A key without a query in `selection.py` is a lookup of Django's."""

    bot: int
    ids: list[int]
    search: str
    status: str
    tag: int
    segment: SegmentRule  # which needs `bot`
    chat_type: str
    chat_id__lt: int
    language: str
    source: str
    link: str  # a sign-up link's code
    named_by_import: int
    counted: str  # a number of the overview, as `counted_people.Counted` writes it
    follow_up: FollowUp
    deliveries__run: int
    deliveries__state__in: list[str]
    deliveries__reason: str
    deliveries__followed_by: str
    deliveries__arm: int
    clicks__link: int
    clicks__link__run: int
    goals__run: int
    goals__after_click: bool


class Audience(TypedDict, total=False):
    tags: list[int]
    segments: list[SegmentRule]
    excluded_tags: list[int]
    excluded_segments: list[SegmentRule]
    selection: Selection
    chats: list[int]  # the subscriber ids of groups and channels that are chosen by name
    without_people: bool
    without_chats: bool  # other than those chosen
    list: int  # the id of a list of recipients, or 0 while that has yet to be uploaded


PEOPLE: Audience = {"without_chats": True}  # all of them
