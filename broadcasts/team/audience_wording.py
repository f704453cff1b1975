"""An audience in words: by its names for a page, and in full for approvers and the audit log."""

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import QuerySet

from broadcasts.models import RecipientList, Run, Version
from broadcasts.models.run_groups import RunGroup
from subscribers import languages, phrases, segments
from subscribers.audiences import Audience, FollowUp, SegmentRule, Selection
from subscribers.counted_people import Counted
from subscribers.models import IS_CHAT, Bot, ChatType, Status, Subscriber, Tag
from subscribers.phrases import gettext_lazy as _
from subscribers.selection import recipients

ANY_CHAT = _("Any chat that a program names, even one that has unsubscribed")
SELECTED = _("Selected subscribers")
_EVERYONE = _("All active subscribers")
_NOBODY = _("Nobody: no channel or group is chosen")
_MATCHING = _("every channel and group that matches")
_NO_LIST_YET = _("A list that has yet to be uploaded")

_Groups = tuple[QuerySet[Tag], list[SegmentRule]]


def brief(audience: Audience, everyone: str = "", bot_id: int | None = None) -> str:
    """With the bot, it also tells of groups and channels that match without being chosen."""
    people, chats = _matching(audience, everyone), list(map(str, _chosen(audience)))
    if bot_id and _has_unchosen(bot_id, audience):
        chats.append(str(_MATCHING))
    names = {"people": people, "chats": ", ".join(chats)}
    if not audience.get("without_people"):
        return _("%(people)s, and %(chats)s") % names if chats else people
    if audience.get("without_chats"):
        return _("Only %(chats)s") % names if chats else str(_NOBODY)
    return _("Only %(chats)s") % {"chats": ", ".join(map(str, [*_chosen(audience), _MATCHING]))}


def _chosen(audience: Audience) -> QuerySet[Subscriber]:
    return Subscriber.objects.filter(pk__in=audience.get("chats", [])).order_by("pk")


def _has_unchosen(bot_id: int, audience: Audience) -> bool:
    if audience.get("without_chats") or "list" in audience:
        return False
    return recipients(bot_id, audience | {"chats": []}).filter(IS_CHAT).exists()


def _matching(audience: Audience, everyone: str) -> str:
    included, excluded = (
        ", ".join([*map(str, tags), *(each["name"] for each in rules)])
        for tags, rules in _included_and_excluded(audience)
    )
    words = included or everyone or str(_EVERYONE)
    if selection := audience.get("selection"):
        among = _follow_up(selection["follow_up"]) if "follow_up" in selection else SELECTED
        words = f"{among}: {included}" if included else str(among)
    if "list" in audience:
        listed = RecipientList.objects.filter(pk=audience["list"]).first()
        named = _("The list %s") % listed if listed else str(_NO_LIST_YET)
        words = f"{named}: {words}" if included or audience.get("selection") else named
    if excluded:
        words = _("%(included)s, except %(excluded)s") % {"included": words, "excluded": excluded}
    return words


def brief_of(version: Version) -> str:
    return (
        str(ANY_CHAT)
        if version.rules.get("service")
        else brief(version.audience, bot_id=version.campaign.bot_id)
    )


def in_full(bot: Bot, audience: Audience) -> dict[str, str]:
    included, excluded = (
        phrases.join("\n", [*map(_tag, tags), *(_segment(bot, each) for each in rules)])
        for tags, rules in _included_and_excluded(audience)
    )
    selection = audience.get("selection", {})
    filters = (_filter(bot, selection, name, given) for name, given in selection.items())
    # By row and not by chat id, which changes when a group becomes a supergroup.
    chats: list[object] = [f"{chat} (#{chat.pk})" for chat in _chosen(audience)]
    if not audience.get("without_chats") and bot.subscribers.filter(IS_CHAT).exists():
        chats.append(phrases.capfirst(_MATCHING))
    return {
        "channels": phrases.join("\n", chats),
        "only_channels": phrases.of(_("Yes")) if audience.get("without_people") else "",
        "list": _list(audience["list"]) if "list" in audience else "",
        "audience": included
        or ("" if audience.keys() & {"list", "without_people"} else str(_EVERYONE)),
        "selection": phrases.join("\n", filter(None, filters)),
        "excluded": excluded,
    }


def rule(bot: Bot, segment: SegmentRule) -> str:
    """A segment's conditions, as its form words them."""
    fields = {condition["field"] for condition in segment["conditions"]}
    options = {name: dict(segments.all_fields()[name].options(bot)) for name in fields}
    words: list[object] = []
    for condition in segment["conditions"]:
        field, given = segments.all_fields()[condition["field"]], condition.get("value", "")
        if words:
            words.append(_("and") if segment["match"] == "all" else _("or"))
        name, operator = condition.get("name", ""), field.operators[condition["operator"]]
        words += field.name_labels.get(name, name) or field.label, operator.label
        if operator.unit:
            words += condition["count"], operator.unit
        if condition["field"] == "language":
            given = languages.name(given)
        if given:
            words.append(phrases.fill("“%s”", options[condition["field"]].get(given, given)))
    return phrases.join(" ", words)


def _included_and_excluded(audience: Audience) -> tuple[_Groups, _Groups]:
    tags, excluded_tags = audience.get("tags", []), audience.get("excluded_tags", [])
    return (
        (Tag.objects.filter(pk__in=tags), audience.get("segments", [])),
        (Tag.objects.filter(pk__in=excluded_tags), audience.get("excluded_segments", [])),
    )


def _list(pk: int) -> str:
    """With its number and hash, or another file of that name would look the same."""
    if not (listed := RecipientList.objects.filter(pk=pk).first()):
        return str(_NO_LIST_YET)
    words = _("%(name)s (list %(id)d, %(mark)s). Rows: %(rows)d. Column “%(column)s”: %(match)s.")
    return words % {
        "name": listed,
        "id": pk,
        "mark": listed.sha256[:8],
        "rows": listed.size,
        "column": listed.key_heading,
        "match": listed.matched_with,
    }


def _tag(tag: object) -> str:
    return phrases.fill("%s “%s”", _("Tag"), tag)


def _segment(bot: Bot, segment: SegmentRule) -> str:
    return phrases.fill("%s “%s”: %s", _("Segment"), segment["name"], rule(bot, segment))


def _follow_up(given: FollowUp) -> str:
    run = Run.objects.select_related("campaign").get(pk=given["run"])
    words = _("%(group)s: “%(campaign)s”, run %(run)d")
    if run.cleaned:
        words = _("%(group)s: “%(campaign)s”, run %(run)d, whose rows have been cleaned up")
    group = RunGroup(given["group"]).label
    return words % {"group": group, "campaign": run.campaign.name, "run": run.pk}


def _filter(bot: Bot, selection: Selection, name: str, given: object) -> str:
    if name == "ids":
        return _("Subscribers selected: %s.") % intcomma(len(selection["ids"]))
    if name == "follow_up":
        return _follow_up(selection["follow_up"])
    if name == "tag":
        return _tag(bot.tags.filter(pk=selection["tag"]).first() or given)
    if name == "segment":
        return _segment(bot, selection["segment"])
    if name == "status":
        given = Status(selection["status"]).label
    elif name == "chat_type":
        given = ChatType(selection["chat_type"]).label
    elif name == "language":
        given = languages.name(selection["language"])
    elif name == "counted":
        given = Counted.parse(selection["counted"]).in_words()
    labels = {
        "counted": _("In the overview"),
        "search": _("Search"),
        "source": _("Source"),
        "link": _("Sign-up link"),
        "status": _("Status"),
        "chat_type": _("Chat type"),
        "language": _("Language"),
    }
    return "" if name == "bot" else phrases.fill("%s: %s", labels.get(name, name), given)
