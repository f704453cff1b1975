from copy import copy
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from broadcasts import registry
from broadcasts.admin import stopped_programs
from broadcasts.admin.forms.editor import Editor
from broadcasts.admin.frame.forms import EditForm, Form, TimeInput, ZoneField, as_validation_error
from broadcasts.bot import telegram_setup
from broadcasts.botapi import limits
from broadcasts.composing import draft_messages
from broadcasts.models import Schedule
from broadcasts.team import approvals
from subscribers.labels import Label
from subscribers.models import Bot

_ZONE_HELP = _(
    "Where most of its subscribers live. It decides when a day begins for segments and imports, "
    "and stands in for a subscriber's own zone where that is unknown."
)


class TokenForm(Form):
    token = forms.CharField(
        label=_("Token"),
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text=_("In Telegram, write /newbot or /token to @BotFather, and paste the token."),
    )

    def clean_token(self) -> dict[str, Any]:
        with as_validation_error():
            return telegram_setup.identify(self.cleaned_data["token"])


class NewBotForm(TokenForm):
    time_zone = ZoneField(label=_("Time zone"), help_text=_ZONE_HELP)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["time_zone"].required = False  # left out, it is the one that was offered

    def clean_time_zone(self) -> str:
        return self.cleaned_data["time_zone"] or self.initial["time_zone"]


_INBOX = ["has_inbox", "inbox_days", "acknowledgement", "acknowledge_hours", "inbox_notices"]


class BotForm(EditForm):
    time_zone = ZoneField(label=_("Time zone"), help_text=_ZONE_HELP)

    joining = forms.ChoiceField(
        label=_("Who can join"),
        required=False,
        widget=forms.RadioSelect,
        choices=[
            (Bot.Joining.OPEN, _("Open: anyone who finds the bot")),
            (Bot.Joining.APPROVAL, _("By approval: newcomers wait until staff accept them")),
            (Bot.Joining.INVITATION, _("By invitation: only with a sign-up link")),
        ],
        help_text=_(
            "Present subscribers stay. Unless it is open, a group or channel that adds the bot "
            "waits for staff."
        ),
    )

    layout = [
        (_("Welcome"), ["joining", "welcome_text"]),
        (
            _("Respect for recipients"),
            ["quiet_from", "quiet_until", "cap_per_day", "cap_per_week", "time_zone"],
        ),
        (_("Inbox"), _INBOX),
        (_("Speed"), ["rate", "paid"]),
        (_("Service messages"), ["service_per_day"]),
        (_("Reports"), ["currency"]),
        (_("Team"), ["requires_approval"]),
    ]

    class Meta:
        model = Bot
        fields = [
            "joining",
            "welcome_text",
            "time_zone",
            "quiet_from",
            "quiet_until",
            "cap_per_day",
            "cap_per_week",
            "rate",
            "paid",
            "service_per_day",
            "requires_approval",
            "currency",
            *_INBOX,
        ]
        widgets = {
            "quiet_from": TimeInput,
            "quiet_until": TimeInput,
            "acknowledgement": forms.Textarea({"rows": 2}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        welcome = self.fields["welcome_text"]
        welcome.widget = Editor(self.instance)
        if not self.instance.receives_updates:
            welcome.disabled = True
            welcome.help_text = _("A send-only bot does not see /start: switch its updates on.")
            for name in set(_INBOX) - {"inbox_days"}:
                self.fields[name].disabled = True
        elif not self.instance.owns_updates:
            welcome.help_text = _(
                "It follows the other program's answer to /start. Leave it empty to add nothing."
            )
        self.fields["service_per_day"].required = False
        for name in ("inbox_days", "acknowledge_hours"):
            self.fields[name].required = False  # left out, it keeps its value
        self.stopped_schedules: list[Schedule] = []
        if self.instance.requires_approval:
            self._guard_switching_off()
        elif self.is_bound and self["requires_approval"].data:
            self._ask_about_schedules()
        if self.is_bound:
            changed = copy(self.instance)
            changed.requires_approval = self["requires_approval"].value()
            changed.paid = self["paid"].value()
            self._ask_about_automations(changed)
            self._ask_about_programs(changed)

    def clean_currency(self) -> str:
        return self.cleaned_data["currency"].upper()

    def _ask_about_programs(self, changed: Bot) -> None:
        self.stopped_programs = stopped_programs.by_change(changed)
        if self.stopped_programs:
            self._ask("stops_programs", _("Save it, and refuse these programs' calls"))

    def _ask_about_automations(self, changed: Bot) -> None:
        checks = registry.added().bot_change_checks
        self.stopped_automations = [found for check in checks for found in check(changed)]
        if self.stopped_automations:
            self._ask("stops_automations", _("Save it, and let people wait in these automations"))

    def _ask(self, name: str, label: Label) -> None:
        unticked = _("Nothing was saved. Tick this and save again.")
        self.fields[name] = forms.BooleanField(
            label=label, label_suffix="", error_messages={"required": unticked}
        )

    def _guard_switching_off(self) -> None:
        if not self.actor.may(approvals.SWITCH_OFF):
            switch = self.fields["requires_approval"]
            switch.disabled = True
            switch.help_text = _("Switching it off needs a right that a superuser grants by name.")

    def _ask_about_schedules(self) -> None:
        schedules = Schedule.objects.filter(campaign__bot=self.instance).select_related("campaign")
        self.stopped_schedules = list(approvals.unapproved(schedules).order_by("pk"))
        if self.stopped_schedules:
            label = _("Require approval, and stop these schedules until they have it")
            self._ask("stops_schedules", label)

    def clean_joining(self) -> str:
        return self.cleaned_data["joining"] or self.instance.joining

    def clean_service_per_day(self) -> int:
        given = self.cleaned_data["service_per_day"]
        return self.instance.service_per_day if given is None else given

    def clean_welcome_text(self) -> str:
        text = self.cleaned_data["welcome_text"]
        with as_validation_error():
            return text and draft_messages.checked_text(self.instance, text, limits.TEXT_LENGTH)

    def clean_inbox_days(self) -> int:
        days = self.cleaned_data["inbox_days"]
        return self.instance.inbox_days if days is None else days

    def clean_acknowledge_hours(self) -> int:
        hours = self.cleaned_data["acknowledge_hours"]
        return self.instance.acknowledge_hours if hours is None else hours

    def clean(self) -> None:
        start, end = map(self.cleaned_data.get, ("quiet_from", "quiet_until"))
        if (start is None) != (end is None) or (start is not None and start == end):
            self.add_error("quiet_until", _("Quiet hours need a start and a different end."))

    def save(self, commit: bool = True) -> Bot:
        # Only these columns: a worker may have marked the token as revoked meanwhile.
        self.instance.save(update_fields=set(self.changed_data) & set(self.Meta.fields))
        return self.instance


class UpdatesForm(Form):
    updates = forms.ChoiceField(
        label=_("How this bot hears from Telegram"),
        widget=forms.RadioSelect,
        choices=[
            (Bot.Updates.OFF, _("Send only: another program, or none, answers the bot's users")),
            (Bot.Updates.POLL, _("Long polling: Telecast answers, and needs no public address")),
            (Bot.Updates.WEBHOOK, _("Webhook: Telecast answers, and Telegram calls its address")),
            (Bot.Updates.RELAY, _("Relayed: another program runs the bot, and passes them on")),
        ],
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if obstacle := telegram_setup.why_no_webhook():
            self.fields["updates"].help_text = obstacle
            self.fields["updates"].widget.attrs["data-ruled-out"] = Bot.Updates.WEBHOOK


class ChatIdForm(Form):
    chat_id = forms.IntegerField(
        label=_("Your chat id"),
        min_value=1,
        max_value=2**53,
        help_text=_("Start the bot in Telegram first. Your chat id is your Telegram user id."),
    )


class CodeForm(Form):
    code = forms.CharField(label=_("The code that the bot sent you"), max_length=20)
