from contextlib import suppress
from datetime import datetime
from typing import Any, cast
from uuid import uuid4

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.html import strip_tags
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import post_tabs
from broadcasts.admin.forms import channel_choice
from broadcasts.admin.forms.checkboxes import Checkboxes
from broadcasts.admin.forms.goals import GoalForm
from broadcasts.admin.forms.messages import MessageForm
from broadcasts.admin.forms.part_rows import FaithfulForm
from broadcasts.admin.forms.parts import PartForm
from broadcasts.admin.frame import form_values
from broadcasts.admin.frame.forms import (
    DateTimeInput,
    EditForm,
    Form,
    as_validation_error,
)
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import campaigns, defaults
from broadcasts.composing import data as message_data
from broadcasts.composing import draft_messages, examples, posts, versions
from broadcasts.composing.message import Message, Place
from broadcasts.lists import accounting
from broadcasts.models import Campaign, Part
from subscribers import segments, selection, values
from subscribers.audiences import Audience
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber

_RULES = ["urgent", "paid", "expires_at", "expires_after_hours"]
_TEST = ["test_share", "test_hours", "test_by"]


class _FractionField(forms.FloatField):
    """A box for text, because a browser's number box reads 1,5 as 15."""

    widget = forms.TextInput

    def to_python(self, value: object) -> float | None:  # type: ignore[override]
        number = values.number(str(value).strip())
        return super().to_python(value) if number is None else number


def _first_words(text: str, article: bool) -> str:
    try:
        return campaigns.name_from(text, article) if text else str(_("Untitled"))
    except Refusal:  # a draft may have a fault
        return " ".join(strip_tags(text[:200]).split())[:60] or str(_("Untitled"))


class CampaignForm(MessageForm, GoalForm, FaithfulForm, EditForm):
    """The campaign's settings and all of its parts. `part` is the one that is being written."""

    layout = [(_("Options"), [*Campaign.OPTIONS, *_RULES, "service"])]

    class Meta:
        model = Campaign
        exclude = ["bot"]
        field_classes = {"test_hours": _FractionField}
        widgets = {
            **dict.fromkeys([*Campaign.TAGS_AND_SEGMENTS, "channels"], Checkboxes),
            "expires_at": DateTimeInput,
            "example_data": forms.HiddenInput,
        }

    def __init__(self, data: Any = None, files: Any = None, *, part: Part, **kwargs: Any) -> None:
        super().__init__(data, files, **kwargs)
        self.campaign, self._draft = self.instance, posts.stored(self.instance)
        self._placed = self._make_part_forms(data, files)
        self.part = next(
            (each for each in self.part_forms if each.instance.pk == part.pk), self.part_forms[0]
        )
        self._make_name_optional()
        bot = self.instance.bot
        self._offer_test()
        self.fields["expires_at"].label = _("Expires at (%s)") % timezone.get_current_timezone()
        for name in Campaign.TAGS_AND_SEGMENTS:
            self.offer(name, (bot.tags if name.endswith("tags") else bot.segments).all())
        self.offers_channels = channel_choice.offer(self)
        self.fields["example_data"].show_hidden_initial = False
        self._rule_out_options(bot)

    def _make_part_forms(self, data: Any, files: Any) -> dict[Place, PartForm]:
        """A part that a post does not mention stays as it is stored."""
        made = {}
        for place, written in posts.by_place(self._draft).items():
            prefix = f"part{written.part.pk}" if any(place) else None
            if data is None or not prefix or f"{prefix}-buttons-TOTAL_FORMS" in data:
                made[place] = PartForm(data, files, instance=written.part, prefix=prefix)
        return made

    def _make_name_optional(self) -> None:
        """A name that came from the first words is shown as none, so that it follows them."""
        name = self.fields["name"]
        name.required, name.help_text = False, ""
        name.widget.attrs["placeholder"] = _("Optional: the first words")
        if self.instance.name == self._name_from_text():
            self.initial["name"] = ""

    def _name_when_sent(self) -> str | None:
        """Reports bear the name, so it stops following the text once there is one."""
        sent = Campaign.objects.filter(pk=self.instance.pk, runs__isnull=False)
        return sent.values_list("name", flat=True).first()

    def _name_from_text(self) -> str:
        first = self.part_forms[0].instance
        text = first.text.removesuffix(defaults.footer_of(self.instance.bot))
        if not text and first.pk and (file := first.attachments.first()):
            return file.file_name[:60]
        return _first_words(text, first.article)

    @property
    def placed(self) -> dict[Place, PartForm]:
        return self._placed

    @property
    def place(self) -> Place:
        return posts.place_of(self._draft, self.part.instance)

    def part_sections(self) -> list[post_tabs.Section]:
        return post_tabs.sections(self._placed)

    def options(self) -> list[forms.BoundField]:
        """The rare options, without those that cannot apply."""
        return [field for field in self.sections()[0][1] if not field.field.disabled]

    def options_set(self) -> list[str]:
        """In words, for the line that stands for them while they are folded away."""
        words = [] if self["link_preview"].value() else [str(_("No link preview"))]
        for field in [*self.options(), self["goal_event"], self["utm_campaign"]]:
            if (value := field.value()) and field.name != "link_preview":
                typed = " ".join(form_values.shown(field))
                words.append(str(field.label) if value is True else f"{field.label}: {typed}")
        return words

    @property
    def has_option_errors(self) -> bool:
        names = {*self.layout[0][1], *GoalForm.FIELDS, "utm_campaign", "control"}
        return not names.isdisjoint(self.errors)

    def compose(self, check_length: bool = True) -> Message:
        draft = [list(post) for post in self._draft]
        for place, part in self._placed.items():
            draft[place.arm][place.part] = part.written()
        message = draft_messages.compose_all(self.instance, draft, check_length)
        if check_length and message.arms:
            versions.test_of(self.instance, message)
        return message

    def test_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _TEST if name in self.fields]

    def _offer_test(self) -> None:
        if self.instance.pk and self.instance.parts.filter(arm__gt=0).exists():
            measure = cast(forms.ChoiceField, self.fields["test_by"])
            measure.label = _("Winner")
            measure.choices = [("", _("Picked by staff")), *Campaign.Measure.choices]
            measure.help_text = _("If nobody picks, or the difference could be chance, A wins.")
        else:
            for name in _TEST:
                del self.fields[name]

    def audience(self) -> Audience:
        chosen = {name: self.cleaned_data.get(name, ()) for name in Campaign.AUDIENCE}
        chats = versions.channels_of(self.instance, self.cleaned_data.get("channels", ()))
        listed = versions.list_of(self.instance)
        return versions.audience_from(self.instance.selection, **chosen) | chats | listed

    def recipients(self) -> QuerySet[Subscriber]:
        audience = self.audience()
        segments.check_total(
            [*audience.get("segments", []), *audience.get("excluded_segments", [])]
        )
        return selection.recipients(self.instance.bot_id, audience)

    def counted(self) -> QuerySet[Subscriber]:
        recipients, listed = self.recipients(), self.instance.recipient_list
        if not listed:
            return recipients
        if not listed.is_waiting:
            return recipients.none()
        message = None
        with suppress(Refusal):  # the preview names the fault
            message = self.compose(check_length=False)
        return accounting.of(listed, self.audience(), message).recipients

    def _rule_out_options(self, bot: Bot) -> None:
        for name, reason in defaults.impossible(bot).items():
            self.rule_out(name, reason)
        for rule in ("urgent", "paid", "service"):
            if not self.actor.may(f"broadcasts.send_{rule}"):
                self.rule_out(rule, _("You do not have the permission for this."))
        if self.instance.automation_id:
            self.rule_out("service", _("A service message cannot be a step of an automation."))
        if not bot.paid:
            self.rule_out("paid", _("%s is not set up for paid broadcasts.") % bot)

    def example_for(self, message: Message) -> Json:
        return examples.of(message, self.instance, examples.tried_feed(self.data))

    def clean_example_data(self) -> Json:
        if "example_data" not in self.data:
            return self.instance.example_data
        with as_validation_error():
            return message_data.clean(self.cleaned_data["example_data"])

    def clean_expires_at(self) -> datetime | None:
        """The input shows no seconds, and a program may have given some."""
        given, stored = self.cleaned_data["expires_at"], self.instance.expires_at
        is_untouched = stored and given == stored.replace(second=0, microsecond=0)
        return stored if is_untouched else given

    def clean(self) -> None:
        """With the bot's default goal, a receipt would take the credit for its own purchase."""
        given, before = self.cleaned_data, self.instance
        becomes_service = given.get("service") and not before.service
        if becomes_service and given.get("goal_event") == defaults.of(before.bot).goal_event:
            given["goal_event"] = ""
        super().clean()

    @transaction.atomic
    def save(self, commit: bool = True) -> Campaign:
        campaign = self.instance
        if campaign.pk:
            # Someone may have published, archived or paused it since it was read.
            locked = Campaign.objects.select_for_update(no_key=True)
            campaign.refresh_from_db(fields=Campaign.STATE, from_queryset=locked)
        else:
            campaign.created_by = self.actor.user
        given = campaign.name or self._name_when_sent()
        campaign.name = given or self._name_from_text()
        super().save()
        for part in self.part_forms:
            part.save()
        if not given and (name := self._name_from_text()) != campaign.name:  # by its stored file
            campaign.name = name
            campaign.save(update_fields=["name"])
        return campaign


class StartForm(Form):
    """The token makes the run's key, and the digest proves that staff saw what goes out."""

    token = forms.UUIDField(initial=uuid4, widget=forms.HiddenInput)
    digest = forms.CharField(required=False, widget=forms.HiddenInput)
    bypass_reason = forms.CharField(
        label=_("Emergency: why must this go out without approval?"),
        max_length=500,
        required=False,
        help_text=_("Your reason goes into the audit log."),
    )

    def __init__(self, *args: Any, offers_bypass: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not offers_bypass:
            self.fields["bypass_reason"].widget = forms.HiddenInput()

    def key(self, subject: object) -> str:
        return f"form:{self.cleaned_data['token']}:{subject}"


class DuplicateForm(Form):
    def __init__(self, *args: Any, bots: QuerySet[Bot], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["bot"] = forms.ModelChoiceField(bots, label=_("Bot"), empty_label=None)
