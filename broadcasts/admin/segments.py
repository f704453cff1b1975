from collections import Counter
from collections.abc import Iterator

from django.contrib import admin
from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import HttpRequest
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.grouping import SegmentForm
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.forms import NameFilter
from broadcasts.admin.frame.pages import Response, Tool, actor_of, bot_in_query, page
from broadcasts.campaigns import references
from broadcasts.models import Approval
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, edits
from subscribers import languages, segments, selection
from subscribers.audiences import PEOPLE
from subscribers.models import Bot, Segment, Status, Subscriber
from subscribers.segments import ready

_VIEW_SUBSCRIBERS = "subscribers.view_subscriber"
_SAMPLE_SIZE = 8


@admin.register(Segment)
class SegmentAdmin(EditableAdmin):
    form = SegmentForm
    filter_form = NameFilter
    edit_template = "segment"
    list_display = ["name", "match", "bot"]
    list_select_related = ["bot"]
    when_empty = _("A segment is a saved rule, such as “speaks German and joined this month”.")

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        segment = Segment(bot=bot)
        if chosen := ready.SEGMENTS.get(request.GET.get("ready", "")):
            segment.name, segment.conditions = str(chosen.name), chosen.conditions
        return self.detail(request, segment)

    def tools(self, request: HttpRequest, segment: Segment) -> Iterator[Tool]:
        yield Tool(_("Show subscribers"), _members(segment), _VIEW_SUBSCRIBERS)

    def context(self, request: HttpRequest, segment: Segment) -> dict[str, object]:
        fields = {
            name: {
                "label": field.label,
                "options": field.options(segment.bot),
                "names": _names(field, segment.bot),
                "operators": {
                    key: {"label": operator.label, "value": operator.value, "unit": operator.unit}
                    for key, operator in field.operators.items()
                },
            }
            for name, field in segments.all_fields().items()
        }
        fields["language"]["options"] = _language_options(segment)
        # A bot without attributes or events is not offered conditions on them.
        offered = {name: field for name, field in fields.items() if field["names"] != []}
        context: dict[str, object] = {"choices": {"fields": offered}}
        if not segment.pk:
            context["ready"] = [
                (each, address(Segment, "add", bot=segment.bot_id, ready=key))
                for key, each in ready.SEGMENTS.items()
            ]
        if segment.pk and segment.bot.requires_approval:
            standing = Approval.objects.filter(state__in=approvals.STANDING, run=None)
            users = edits.campaigns_using(segment)
            context["approved"] = users.filter(pk__in=standing.values("version__campaign"))
        return context

    def check_deletable(self, segment: Segment) -> None:
        references.require_unused_segment(segment)

    @page(_VIEW_SUBSCRIBERS, of_object=False, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest) -> Response:
        bot = bot_in_query(request)
        form = SegmentForm(request.POST, instance=Segment(bot=bot), actor=actor_of(request))
        del form.fields["name"]
        context: dict[str, object] = {"form": form}
        if form.is_valid():
            members = selection.recipients(bot.pk, PEOPLE | {"segments": [form.instance.rule]})
            everyone = selection.recipients(bot.pk, PEOPLE)
            context |= {
                "count": members.count(),
                "sample": members.order_by("pk")[:_SAMPLE_SIZE],
                "incomparable": segments.incomparable(form.instance.conditions, everyone),
                "warnings": segments.warnings(bot, form.instance.conditions),
            }
        return render(request, "telecast/parts/segment_preview.html", context)


def _names(field: segments.Field, bot: Bot) -> segments.Options | None:
    if not field.names:
        return None
    return [(name, str(field.name_labels.get(name, name))) for name in field.names(bot)]


def _language_options(segment: Segment) -> segments.Options:
    """Languages that people speak come first, each with how many the condition would match."""
    spoken: Counter[str] = Counter()
    for code, people in languages.counts(selection.recipients(segment.bot_id, PEOPLE)).items():
        if languages.is_known(code):
            parts = code.split("-")
            spoken.update({"-".join(parts[: n + 1]): people for n in range(len(parts))})
    others = languages.choices(also=segments.languages_in(segment.conditions))
    return [
        *(
            (code, f"{languages.name(code)} ({intcomma(people)})")
            for code, people in spoken.most_common()
        ),
        *((code, name) for code, name in others if code not in spoken),
    ]


def _members(segment: Segment) -> str:
    return address(Subscriber, bot=segment.bot_id, segment=segment.pk, status=Status.ACTIVE)
