from collections.abc import Iterator
from typing import Any

import segno
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.grouping import SignUpLinkForm, TagForm
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.columns import badge, link
from broadcasts.admin.frame.forms import NameFilter
from broadcasts.admin.frame.pages import Response, Tool, actor_of, confirm, page
from broadcasts.campaigns import references, tags_and_links
from broadcasts.runtime.admin_urls import address
from subscribers.models import IS_CHAT, SignUpLink, Subscriber, Tag

_VIEW_SUBSCRIBERS = "subscribers.view_subscriber"
_CHANGE_LINK = "subscribers.change_signuplink"


@admin.register(Tag)
class TagAdmin(EditableAdmin):
    form = TagForm
    filter_form = NameFilter
    list_display = ["name", "size", "public", "bot"]
    list_select_related = ["bot"]
    ordering = ["name"]
    when_empty = _("A tag is a label that you give to subscribers, to write to just them.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        chats = Subscriber.objects.filter(IS_CHAT, bot__in=actor_of(request).bots())
        return super().get_queryset(request).annotate(size=tags_and_links.holders_besides(chats))

    @admin.display(description=_("Subscribers"))
    def size(self, tag: Any) -> str:
        return link(address(Subscriber, tag=tag.pk), intcomma(tag.size))

    def tools(self, request: HttpRequest, tag: Tag) -> Iterator[Tool]:
        yield Tool(_("Show subscribers"), address(Subscriber, tag=tag.pk), _VIEW_SUBSCRIBERS)

    def check_deletable(self, tag: Tag) -> None:
        references.require_unused_tag(tag)

    def remove(self, request: HttpRequest, obj: Tag) -> None:
        tags_and_links.delete_tag(obj, actor_of(request))

    def effect_of_deleting(self, tag: Model) -> str:
        links = SignUpLink.objects.filter(tags=tag.pk).order_by("code")
        if codes := ", ".join(links.values_list("code", flat=True)):
            return str(
                _("These sign-up links give this tag, and will go on without it: %s.") % codes
            )
        return ""


@admin.register(SignUpLink)
class SignUpLinkAdmin(EditableAdmin):
    form = SignUpLinkForm
    edit_template = "sign_up_link"
    list_display = ["code", "full_address", "standing", "brought"]
    list_select_related = ["bot"]
    ordering = ["-pk"]
    when_empty = _("A sign-up link, or its QR code, shows you where new subscribers come from.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).annotate(brought=tags_and_links.brought_by_link())

    @admin.display(description=_("Address"))
    def full_address(self, row: SignUpLink) -> str:
        return row.address

    @admin.display(description=_("Status"))
    def standing(self, row: SignUpLink) -> str:
        return badge("active" if row.state == SignUpLink.State.OPEN else "over", row.state.label)

    @admin.display(description=_("Subscribers brought"))
    def brought(self, row: Any) -> str:
        return link(address(Subscriber, bot=row.bot_id, link=row.code), intcomma(row.brought))

    def context(self, request: HttpRequest, row: SignUpLink) -> dict[str, object]:
        if not row.pk:
            return {}
        qr_code = segno.make_qr(row.address).png_data_uri(scale=12)
        return {"qr_code": qr_code, "brought": self.brought(row), "standing": self.standing(row)}

    def tools(self, request: HttpRequest, row: SignUpLink) -> Iterator[Tool]:
        if not row.revoked_at:
            yield Tool(_("Revoke"), address(row, "revoke"), _CHANGE_LINK)

    @page(_CHANGE_LINK)
    def revoke(self, request: HttpRequest, row: SignUpLink) -> Response:
        def perform() -> Response:
            tags_and_links.revoke_link(row, actor_of(request))
            messages.success(request, _("The link is revoked."))
            return redirect(address(row))

        words = {
            "title": _("Revoke the link “%s”?") % row,
            "text": _("It will let nobody in and give no tags. Those who joined by it stay."),
            "warning": _("This cannot be undone."),
        }
        return confirm(request, row, perform, button=_("Revoke"), **words)

    def check_deletable(self, link: SignUpLink) -> None:
        references.require_unused_link(link)

    def remove(self, request: HttpRequest, obj: SignUpLink) -> None:
        tags_and_links.delete_link(obj, actor_of(request))
