"""The campaign editor's live preview, made from a form that may be only half filled in."""

from typing import Any

from django.http import HttpRequest
from django.shortcuts import render

from broadcasts.admin import previews
from broadcasts.admin.forms.campaigns import CampaignForm
from broadcasts.admin.pages import Response, actor_of
from broadcasts.composing import media, versions
from broadcasts.models import Attachment, Campaign
from subscribers import selection
from subscribers.errors import Refusal
from subscribers.models import Subscriber


def preview(request: HttpRequest, campaign: Campaign) -> Response:
    form = CampaignForm(request.POST, instance=campaign, actor=actor_of(request))
    form.is_valid()
    reader = chosen_reader(request, campaign)
    try:
        if form.size_problem:
            raise Refusal(form.size_problem)
        message = versions.compose(
            campaign,
            _complete(form.parts["translations"]),
            _files(request),
            _complete(form.parts["buttons"]),
            check_length=False,
        )
        shown = previews.of(message, campaign, reader, request.POST.get("variant") or None)
        shown.files = []  # the browser shows them: it has not uploaded the new ones yet
    except Refusal as problem:
        shown = previews.Preview(problem=str(problem))
    return render(request, "telecast/parts/live_preview.html", {"preview": shown})


def chosen_reader(request: HttpRequest, campaign: Campaign) -> Subscriber | None:
    if not request.user.has_perm("subscribers.view_subscriber"):
        return None
    readers = selection.recipients(campaign.bot_id, {"selection": campaign.selection})
    return readers.filter(selection.search(request.POST.get("reader", ""))).order_by("pk").first()


def _complete(formset: Any) -> list[Any]:
    valid = (form for form in formset.forms if form.is_valid() and form.cleaned_data)
    return [form.instance for form in valid if not form.cleaned_data["DELETE"]]


def _files(request: HttpRequest) -> list[Attachment]:
    names, kinds = request.POST.getlist("file_name"), request.POST.getlist("file_kind")
    return [
        Attachment(file_name=name, kind=kind or media.guess_kind(name))
        for name, kind in zip(names, kinds, strict=False)
    ]
