from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.forms import ANY, FilterForm, Form
from broadcasts.features.inbox import queries, staff_replies
from broadcasts.models import Conversation, Run
from subscribers.models import Bot


def _row_id(**options: Any) -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=2**53, widget=forms.HiddenInput, **options)


class InboxFilter(FilterForm):
    searched = "incoming__text"

    state = forms.ChoiceField(
        label=_("State"),
        required=False,
        choices=[("", _("Still open")), ("closed", _("Closed")), ("all", _("Any"))],
    )
    assignee = forms.ChoiceField(label=_("Assignee"), required=False)
    run = _row_id(required=False)
    campaign = _row_id(required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        staff = [(str(user.pk), str(user)) for user in staff_replies.staff_for(self.actor.bots())]
        assignee: Any = self.fields["assignee"]
        assignee.choices = [*ANY, ("me", _("Me")), ("nobody", _("Nobody")), *staff]

    @property
    def runs(self) -> QuerySet[Run] | None:
        """Set if it lists the replies to a report."""
        theirs = Run.objects.filter(bot__in=self.actor.bots())
        if "campaign" in self.chosen:
            return theirs.rolling().filter(campaign=self.chosen["campaign"])
        return theirs.filter(pk=self.chosen["run"]) if "run" in self.chosen else None

    def narrow(self, rows: QuerySet[Conversation]) -> QuerySet[Conversation]:
        chosen = self.chosen
        if chosen.get("state") != "all":
            rows = rows.filter(is_open="state" not in chosen)
        if "bot" in chosen:
            rows = rows.filter(bot=chosen["bot"])
        if who := chosen.get("assignee"):
            rows = rows.filter(assignee={"me": self.actor.user_id, "nobody": None}.get(who, who))
        if (runs := self.runs) is not None:
            rows = rows.filter(pk__in=queries.drawn_by(runs).values("conversation"))
        return queries.matching(rows, chosen["q"]) if "q" in chosen else rows


class ReplyForm(Form):
    text = forms.CharField(
        label=_("Your reply"),
        required=False,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
        help_text=_("It is sent exactly as you type it."),
    )
    file = forms.FileField(label=_("File"), required=False)
    seen_reply = _row_id(required=False)
    seen_message = _row_id(required=False)


class AssignForm(Form):
    assignee: "forms.ModelChoiceField[User]" = forms.ModelChoiceField(
        None, label=_("Assignee"), required=False, empty_label=_("Nobody")
    )

    def __init__(self, conversation: Conversation, **kwargs: Any) -> None:
        super().__init__(initial={"assignee": conversation.assignee_id}, **kwargs)
        assignee: Any = self.fields["assignee"]
        assignee.queryset = staff_replies.staff_for(Bot.objects.filter(pk=conversation.bot_id))
