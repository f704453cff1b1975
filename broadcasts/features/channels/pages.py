"""The page that adds a group or a channel to a bot's subscribers."""

from collections.abc import Iterator
from functools import partial

from django import forms
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.base import for_one_bot
from broadcasts.admin.frame.forms import Form
from broadcasts.admin.frame.pages import Response, Tool, actor_of, confirm, page, posted
from broadcasts.features.channels import groups
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot, Subscriber

_ADD = "subscribers.add_subscriber"


class ChatForm(Form):
    chat = forms.CharField(
        label=_("Group or channel"),
        max_length=200,
        help_text=_("Its @name or its id, such as -1001234567890. Add the bot to it first."),
    )
    topic_id = forms.IntegerField(
        label=_("Forum topic"),
        required=False,
        min_value=1,
        max_value=2**31 - 1,
        help_text=_("The last number in the topic's link, if the group has topics."),
    )


def list_tools() -> Iterator[Tool]:
    yield Tool(_("Add a group or channel"), address(Subscriber, "add"), _ADD)


@page(_ADD, of_object=False)
def add(request: HttpRequest) -> Response:
    return for_one_bot(request, Subscriber, partial(_add_to, request))


def _add_to(request: HttpRequest, bot: Bot) -> Response:
    form = ChatForm(**posted(request))

    def perform() -> Response:
        chat, topic_id = form.cleaned_data["chat"], form.cleaned_data["topic_id"]
        return redirect(address(groups.add(bot, chat, topic_id, actor_of(request))))

    text = _("People subscribe through the bot themselves, or are imported from a file.")
    words = {"title": _("Add a group or channel"), "text": text, "button": _("Add")}
    return confirm(request, Subscriber, perform, form, **words)
