"""The pages on which staff make connect links, and erase someone who never connected."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame import form_keys
from broadcasts.admin.frame.forms import Form, as_validation_error
from broadcasts.admin.frame.pages import Response, actor_of, confirm, download, posted, show
from broadcasts.bot.admission_decisions import ADMIT
from broadcasts.campaigns import connect_links, connect_sheets
from broadcasts.campaigns.connect_sheets import Row, Sheet
from broadcasts.maintenance import person_erasure
from broadcasts.reporting import unconnected_ids
from broadcasts.runtime.admin_urls import address
from subscribers import external_ids, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber

_MOST_PRINTED = 1000


class ConnectForm(Form):
    external_id = forms.CharField(
        label=_("External id"),
        required=False,
        help_text=_("For one person, such as their customer or student number."),
    )
    file = forms.FileField(
        label=_("Or a spreadsheet"),
        required=False,
        help_text=_("CSV or XLSX, with a row for each person. Whoever is connected gets no link."),
    )
    heading = forms.CharField(
        label=_("Heading of the column with your ids"),
        required=False,
        help_text=_("Leave it empty to have it found."),
    )
    sheet_name = forms.CharField(label=_("Sheet, if the file has several"), required=False)
    keeps_columns = forms.BooleanField(
        label=_("Store the other columns on each person who connects, as attributes and tags"),
        required=False,
        initial=True,
    )
    result = forms.ChoiceField(
        label=_("Get the links as"),
        choices=[("xlsx", _("Excel (XLSX)")), ("csv", "CSV"), ("print", _("QR codes to print"))],
        initial="xlsx",
        widget=forms.RadioSelect,
    )
    tag = forms.CharField(label=_("Tag for everyone who connects"), required=False)
    days = forms.IntegerField(
        label=_("Days until the links expire"),
        initial=30,
        min_value=1,
        max_value=connect_links.MOST_HOURS // 24,
    )

    def clean_external_id(self) -> str:
        with as_validation_error():
            return (given := self.cleaned_data["external_id"]) and external_ids.clean(given)

    def clean_tag(self) -> list[str]:
        with as_validation_error():
            return tags.split(self.cleaned_data["tag"])

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors and bool(data["external_id"]) == bool(data["file"]):
            raise forms.ValidationError(_("Either enter an external id or choose a spreadsheet."))
        return data

    def sheet(self, bot: Bot) -> Sheet:
        data = self.cleaned_data
        if not data["file"]:
            return Sheet([], [Row([], "", connect_links.Person(data["external_id"]))])
        return connect_sheets.read(
            data["file"].file, bot, data["heading"], data["sheet_name"], data["keeps_columns"]
        )


def make(request: HttpRequest, bot: Bot) -> Response:
    form, actor = ConnectForm(**posted(request)), actor_of(request)
    words = {"title": _("Connect links"), "bot": bot}

    def perform() -> Response:
        data, sheet = form.cleaned_data, form.sheet(bot)
        is_printed = data["result"] == "print" or not data["file"]
        if is_printed and len(sheet.rows) > _MOST_PRINTED:
            raise Refusal(_("A page holds at most %d QR codes: split the file.") % _MOST_PRINTED)
        people = [replace(each, tags=[*each.tags, *data["tag"]]) for each in sheet.people]
        seed = f"{actor.user_id}:{form_keys.for_page(request)}"
        links = connect_links.make(bot, people, data["days"] * 24, actor, seed)
        if not is_printed:
            name = f"{bot.username}-connect-links"
            return download(sheet.with_links(bot, links), name, data["result"])
        cards = [(row, links[row.person.external_id]) for row in sheet.rows if row.person]
        left_out = [row for row in sheet.rows if not row.person]
        return show(request, "connect_codes", Subscriber, cards=cards, left_out=left_out, **words)

    return confirm(
        request, Subscriber, perform, form, "connect_links", may_admit=actor.may(ADMIT), **words
    )


def erase_id(request: HttpRequest, bot: Bot) -> Response:
    listed = address(Subscriber, q=(search := request.GET.get("q", "")))
    if not (found := unconnected_ids.find([bot], search)):
        return redirect(listed)
    external_id = found[0].external_id

    def perform() -> Response:
        if not person_erasure.erase_unconnected(bot, external_id, actor_of(request)):
            return redirect(listed)  # they have just connected
        messages.success(request, _("The external id was erased"))
        return redirect(address(Subscriber))

    warning = _(
        "This removes the id for good, with its connect link and its rows of lists. "
        "Reports keep their totals. A spreadsheet gets no new link for it."
    )
    words = {"title": _("Erase %s?") % external_id, "warning": warning, "button": _("Erase")}
    return confirm(request, Subscriber, perform, **words)
