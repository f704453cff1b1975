from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.subscribers import SubscriberForm
from broadcasts.admin.frame.forms import FilterForm, Form
from subscribers import selection
from subscribers.models import Channel

_OF_PEOPLE = ("first_name", "last_name", "username", "source")


class AddForm(Form):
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


class ChannelForm(SubscriberForm):
    """A chat's title and @name come from Telegram."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in _OF_PEOPLE:
            del self.fields[name]
        self.layout = [
            (head, [n for n in names if n in self.fields]) for head, names in self.layout
        ]
        self.fields["language"].help_text = _("It gets this translation of a campaign.")
        self.fields["external_id"].help_text = ""


class ChannelFilter(FilterForm):
    searched = "name"

    def narrow(self, rows: QuerySet[Channel]) -> QuerySet[Channel]:
        if "bot" in self.chosen:
            rows = rows.filter(bot=self.chosen["bot"])
        return rows.filter(selection.search(self.chosen["q"])) if "q" in self.chosen else rows
