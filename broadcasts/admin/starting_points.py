"""The pages of what a new campaign starts from: its bot's defaults, or a template."""

from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from broadcasts.admin import previews
from broadcasts.admin.forms.defaults import DefaultsForm, TemplateForm
from broadcasts.admin.frame import stale
from broadcasts.admin.frame.pages import Response, actor_of, confirm, ids_in_query, posted, show
from broadcasts.campaigns import defaults, templates
from broadcasts.composing import posts, versions
from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers.models import Bot


@dataclass
class _Card:
    template: Campaign
    audience: str
    post: list[tuple[str, posts.Written]]  # each part, with its text as safe HTML


def edit_defaults(request: HttpRequest, bot: Bot) -> Response:
    actor, kept = actor_of(request), defaults.of(bot)
    stale.compare(request, DefaultsForm(instance=kept, actor=actor))
    form = DefaultsForm(instance=kept, actor=actor, **posted(request))

    def perform() -> Response:
        defaults.store(form.instance, form.cleaned_data["footer"], actor)
        messages.success(request, _("Saved."))
        return redirect(address(bot, "defaults"))

    title = _("Defaults for new campaigns")
    return confirm(request, bot, perform, form, "defaults", title=title, may_edit=True)


def offer_footer(text: forms.BoundField, campaign: Campaign) -> None:
    """An unwritten campaign's box gets it under an empty line, and so do new translations."""
    if not (footer := defaults.footer_of(campaign.bot)):
        return
    text.field.widget.attrs["data-footer"] = footer
    if not text.form.is_bound and (not campaign.pk or text.initial == footer):
        text.initial = f"\n\n{footer}"


def list_templates(request: HttpRequest, bot: Bot) -> Response:
    cards = [
        _Card(
            template,
            audience_wording.brief(versions.audience_of(template), bot_id=template.bot_id),
            [(previews.as_html(each.part.text), each) for each in posts.stored(template)[0]],
        )
        for template in templates.of(bot)
    ]
    return show(request, "templates", bot, title=_("Templates"), cards=cards)


def keep_template(request: HttpRequest, campaign: Campaign) -> Response:
    form = TemplateForm(bot=campaign.bot, initial={"name": campaign.name}, **posted(request))

    def perform() -> Response:
        templates.keep(campaign, actor=actor_of(request), **form.cleaned_data)
        messages.success(request, _("Kept as a template. A new campaign can start from it."))
        return redirect(address(campaign))

    words = {
        "title": _("Keep as a template"),
        "text": _(
            "The template is a copy of its messages, audience and options as they are now, "
            "without any date. Later changes to the campaign leave it alone."
        ),
        "warning": campaign.selection and _("It leaves out the subscribers who were selected."),
        "button": _("Keep it"),
    }
    return confirm(request, campaign, perform, form, suggestions=form.names, **words)


def use_template(request: HttpRequest, bot: Bot) -> Response:
    campaign = templates.start_from(_chosen(request, bot), actor_of(request))
    day = {"at": at} if (at := request.GET.get("at")) else {}
    return redirect(address(campaign, "change", **day))


def delete_template(request: HttpRequest, bot: Bot) -> Response:
    template, back = _chosen(request, bot), address(bot, "templates")

    def perform() -> Response:
        templates.delete(template, actor_of(request))
        messages.success(request, _("Deleted."))
        return redirect(back)

    words = {
        "title": _("Delete “%s”?") % template,
        "text": _("Campaigns that started from this template stay as they are."),
        "button": _("Delete"),
    }
    return confirm(request, bot, perform, back=back, **words)


def _chosen(request: HttpRequest, bot: Bot) -> Campaign:
    return get_object_or_404(templates.of(bot), pk__in=ids_in_query(request, "template"))
