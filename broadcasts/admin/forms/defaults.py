"""The forms of a bot's defaults, and of a new template."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.editor import Editor, MessageField
from broadcasts.admin.forms.goals import GoalForm
from broadcasts.admin.frame.forms import EditForm, Form, as_validation_error
from broadcasts.campaigns import defaults, templates
from broadcasts.models import Campaign
from subscribers.models import Bot


class DefaultsForm(GoalForm, EditForm):
    footer = MessageField(
        label=_("Footer"),
        required=False,
        help_text=_("It stands at the end of each new campaign's text, where you can change it."),
    )
    layout = [
        ("", ["footer"]),
        (_("Options"), ["track_clicks", "unsubscribe_button"]),
        (_("What it should achieve"), ["goal_event", "goal_days", "utm_campaign"]),
    ]

    class Meta:
        model = Campaign
        fields = defaults.FIELDS

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["footer"] = self.instance.first_part.text
        self.fields["footer"].widget = Editor(self.instance.bot)
        for name, reason in defaults.impossible(self.instance.bot).items():
            self.rule_out(name, reason)

    def clean_footer(self) -> str:
        with as_validation_error():
            return defaults.checked_footer(self.instance.bot, self.cleaned_data["footer"])


class TemplateForm(Form):
    name = forms.CharField(label=_("Name"), max_length=200)
    replaces = forms.BooleanField(label=_("Replace the template of this name"), required=False)

    def __init__(self, *args: Any, bot: Bot, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.names = list(templates.of(bot).values_list("name", flat=True))
        self.fields["name"].widget.attrs["list"] = "suggestions"
        if not self.names:
            del self.fields["replaces"]
