"""The editor shows one message of a campaign at a time. These buttons save it and go to another."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from broadcasts.admin.frame.pages import Response, actor_of, confirm, ids_in_query
from broadcasts.campaigns import parts
from broadcasts.composing import posts
from broadcasts.composing.message import Place
from broadcasts.models import Campaign, Part
from broadcasts.runtime.admin_urls import address
from subscribers.errors import Refusal

_VERBS = {
    "add_part": parts.add_part,
    "add_arm": parts.add_arm,
    "move_earlier": parts.move_earlier,
    "split": parts.split,
}


@dataclass
class Tab:
    address: str
    is_shown: bool
    then: str = ""


@dataclass
class Row:
    name: str
    tabs: dict[str, Tab]  # by label


def in_rows(tabs: dict[Place, Tab]) -> list[Row]:
    """A row of parts for each arm, or one row if there are only parts or only arms."""
    if len(tabs) < 2:
        return []
    if not any(place.part for place in tabs):
        return [Row("", {posts.arm_name(place.arm): tab for place, tab in tabs.items()})]
    arms = sorted({place.arm for place in tabs})
    rows = {arm: Row(posts.arm_name(arm) if arms != [0] else "", {}) for arm in arms}
    for place, tab in tabs.items():
        rows[place.arm].tabs[_("Part %d") % (place.part + 1)] = tab
    return list(rows.values())


def shown_part(request: HttpRequest, campaign: Campaign) -> Part:
    if not (campaign.pk and (ids := ids_in_query(request, "part"))):
        return campaign.first_part
    return get_object_or_404(campaign.parts.all(), pk=ids[0])


def context(request: HttpRequest, campaign: Campaign) -> dict[str, object]:
    """What parts/post_tabs.html needs."""
    draft, shown = posts.stored(campaign), shown_part(request, campaign)
    place = posts.place_of(draft, shown)
    tabs = {}
    for each, written in posts.by_place(draft).items():
        link = page_of(written.part) if campaign.pk else ""  # a new one has no page yet
        tabs[each] = Tab(link, each == place, f"open:{written.part.pk}")
    post = draft[place.arm]
    is_broadcast = not (campaign.service or campaign.automation_id or draft[0][0].part.copy_of)
    return {
        "tab_rows": in_rows(tabs),
        "part": shown,
        "is_copy": bool(shown.copy_of),
        "can_add_part": len(post) < Part.MOST,
        "can_add_arm": is_broadcast and len(draft) < Part.MOST_ARMS,
        "can_move": place.part > 0 and not post[place.part - 1].part.copy_of,
        "can_remove": len(post) > 1 and not shown.copy_of,
        "removable_arm": posts.arm_name(place.arm) if place.arm else "",
    }


def page_of(part: Part, view: str = "change") -> str:
    return address(part.campaign, view, part=part.pk)


def _editor_of(part: Part) -> str:
    """The campaign's own address shows its first part."""
    return address(part.campaign) if part == part.campaign.first_part else page_of(part)


def follow(request: HttpRequest, campaign: Campaign, then: str) -> str:
    """Does what the button asked for, now that the page is saved. Returns where to go on."""
    shown = shown_part(request, campaign)
    if then.startswith("open:"):
        by_button = {f"open:{part.pk}": part for part in campaign.parts.all()}
        shown = by_button.get(then, campaign.first_part)
    elif then in ("remove_part", "remove_arm"):
        return page_of(shown, then)
    elif then in _VERBS:
        try:
            shown = _VERBS[then](shown, actor_of(request))
        except Refusal as problem:
            messages.error(request, str(problem))
    return _editor_of(shown)


def remove(request: HttpRequest, campaign: Campaign, whole_arm: bool) -> Response:
    draft, shown = posts.stored(campaign), shown_part(request, campaign)
    place = posts.place_of(draft, shown)
    is_removable = place.arm > 0 if whole_arm else len(draft[place.arm]) > 1
    if not is_removable:
        raise Refusal(_("A post needs at least one part."))

    def perform() -> Response:
        verb = parts.remove_arm if whole_arm else parts.remove_part
        return redirect(_editor_of(verb(shown, actor_of(request))))

    name = posts.arm_name(place.arm) if whole_arm else posts.name(place, draft)
    return confirm(
        request,
        campaign,
        perform,
        title=_("Remove “%s”?") % (name or campaign),
        warning=_("Its texts, files and buttons go with it. What has been sent stays as it is."),
        button=_("Remove"),
        back=_editor_of(shown),
    )


def place_in_query(request: HttpRequest) -> Place:
    return Place(*(max([0, *ids_in_query(request, name)]) for name in Place._fields))
