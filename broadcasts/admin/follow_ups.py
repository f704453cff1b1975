"""The page on which staff start a message to one group of a run's recipients."""

from django import forms
from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.forms import Form
from broadcasts.admin.frame.pages import Response, actor_of, confirm, posted
from broadcasts.campaigns import follow_ups
from broadcasts.models import Run
from broadcasts.models.run_groups import RunGroup
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers import selection
from subscribers.audiences import PEOPLE, Audience
from subscribers.errors import Refusal


class FollowUpForm(Form):
    copies = forms.BooleanField(label=_("Start from a copy of this campaign"), required=False)


def page(request: HttpRequest, run: Run) -> Response:
    follow_ups.check(run)
    if request.GET.get("group") not in RunGroup.values:
        raise Refusal(_("Open a report first, and choose a group of its recipients."))
    group = RunGroup(request.GET["group"])
    audience: Audience = {"selection": follow_ups.selection_of(run, group)}
    form = FollowUpForm(initial={"copies": group == RunGroup.MISSED}, **posted(request))
    if not follow_ups.can_copy(run):
        del form.fields["copies"]

    def perform() -> Response:
        copies = form.cleaned_data.get("copies", False)
        return redirect(address(follow_ups.create(run, group, actor_of(request), copies)))

    def counted() -> dict[str, object]:
        words = _(
            "%(group)s. Those of them who can be written to now: %(count)s. They are counted again "
            "when you send it, and whoever has left by then is left out."
        )
        count = intcomma(selection.recipients(run.bot_id, audience | PEOPLE).count())
        return {"text": words % {"group": audience_wording.brief(audience), "count": count}}

    words = {"title": _("Write to them"), "button": _("Write the message")}
    return confirm(request, run, perform, form, "confirm", counted, **words)
