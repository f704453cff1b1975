"""The parts of a post on its page, and the buttons that save it and then add or move one."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from broadcasts.admin.forms.parts import PartForm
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
class Section:
    """What parts/part_section.html needs."""

    form: PartForm
    place: Place
    name: str
    can_move: bool
    can_remove: bool
    is_last: bool  # of its post
    can_add_part: bool


def shown_part(request: HttpRequest, campaign: Campaign) -> Part:
    """The part that is being written, which decides the variant of a preview or a test."""
    asked = request.POST.get("part") or request.GET.get("part")
    return _part_named(campaign, asked) or campaign.first_part


def _part_named(campaign: Campaign, pk: str | None) -> Part | None:
    stored = campaign.parts.all() if campaign.pk and pk else []
    return next((part for part in stored if str(part.pk) == pk), None)


def sections(placed: dict[Place, PartForm]) -> list[Section]:
    draft: list[list[Part]] = [[] for _arm in range(max(placed).arm + 1)]
    for place, form in placed.items():
        draft[place.arm].append(form.instance)
    found = []
    for place, form in placed.items():
        post = draft[place.arm]
        index = post.index(form.instance)
        found.append(
            Section(
                form,
                place,
                posts.name(place, draft),
                can_move=index > 0 and not post[index - 1].copy_of,
                can_remove=len(post) > 1 and not form.instance.copy_of,
                is_last=index == len(post) - 1,
                can_add_part=len(post) < Part.MOST,
            )
        )
    return found


def can_add_arm(campaign: Campaign) -> bool:
    draft = posts.stored(campaign)
    is_broadcast = not (campaign.service or campaign.automation_id or draft[0][0].part.copy_of)
    return is_broadcast and len(draft) < Part.MOST_ARMS


def _editor_of(part: Part, **query: list[str]) -> str:
    anchor = "" if part == part.campaign.first_part else f"#part-{part.pk}"
    return address(part.campaign, "change", **query) + anchor


def follow(request: HttpRequest, campaign: Campaign, then: str, **query: list[str]) -> str:
    """Does what the button asked for, now that the page is saved. Returns where to go on."""
    verb, _colon, pk = then.partition(":")
    if not (part := _part_named(campaign, pk) if pk else shown_part(request, campaign)):
        messages.error(request, _("That part has been removed from the campaign."))
        return _editor_of(campaign.first_part, **query)
    if verb in ("remove_part", "remove_arm"):
        return address(campaign, verb, part=part.pk)
    if verb in _VERBS:
        try:
            part = _VERBS[verb](part, actor_of(request))
        except Refusal as problem:
            messages.error(request, str(problem))
    return _editor_of(part, **query)


def remove(request: HttpRequest, campaign: Campaign, whole_arm: bool) -> Response:
    ids = ids_in_query(request, "part")
    shown = get_object_or_404(campaign.parts.all(), pk=ids[0]) if ids else campaign.first_part
    draft = posts.stored(campaign)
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
