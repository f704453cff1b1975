from collections.abc import Iterable
from contextlib import suppress
from typing import Any, cast

from django import forms
from django.core import signing
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.forms.checkboxes import Checkboxes
from broadcasts.admin.forms.languages import LanguageField, LanguageSelect
from broadcasts.admin.frame.forms import (
    ANY,
    EditForm,
    FilterForm,
    Form,
    ZoneField,
    as_validation_error,
)
from broadcasts.bot import connections
from broadcasts.models import Automation
from broadcasts.reporting import unconnected_ids
from subscribers import (
    attributes,
    date_changes,
    external_ids,
    id_lists,
    languages,
    selection,
    tagging,
    tags,
)
from subscribers.audiences import Selection
from subscribers.counted_people import Counted
from subscribers.errors import Refusal
from subscribers.importing.batch import ATTRIBUTE_LENGTH
from subscribers.models import IS_CHAT, Admission, Bot, ChatType, Segment, Status, Subscriber, Tag

_FEW_MATCHES = 1000
_PROFILE = ["first_name", "last_name", "username", "language", "time_zone", "source"]


class SubscriberForm(EditForm):
    time_zone = ZoneField(label=_("Time zone"), empty_label=_("Unknown"))

    class Meta:
        model = Subscriber
        fields = [*_PROFILE, "external_id", "tags", "note"]
        help_texts = {"external_id": _("Your own id for them, such as a customer number.")}
        widgets = {"tags": Checkboxes, "note": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("tags", self.instance.bot.tags.all())
        self.fields["language"] = LanguageField(
            label=_("Language"),
            required=False,
            empty_label=_("Unknown"),
            stored=self.instance.language,
        )
        self._attributes = {f"attribute-{n}": n for n in attributes.names(self.instance.bot)}
        for field, name in self._attributes.items():
            value = self.instance.attributes.get(name, "")
            self.fields[field] = forms.CharField(
                label=name,
                initial=value,
                required=False,
                max_length=ATTRIBUTE_LENGTH,
                widget=forms.Textarea({"rows": 3}) if "\n" in value else None,
            )
        self.layout = [("", [*_PROFILE, "external_id", "tags", "note"])]
        if self._attributes:
            self.layout.append((_("Attributes"), list(self._attributes)))

    def clean_tags(self) -> list[Tag]:
        chosen, left = list(self.cleaned_data["tags"]), tagging.left_topics([self.instance.pk])
        for tag in set(chosen).difference(self.initial["tags"]):
            if (self.instance.pk, tag.pk) in left:
                raise forms.ValidationError(
                    _("They left the topic “%s”. Only they can follow it again, under /settings.")
                    % tag
                )
        return chosen

    def clean_external_id(self) -> str | None:
        if not (given := self.cleaned_data["external_id"]):
            return None
        with as_validation_error():
            external_id = external_ids.clean(given)
            others = self.instance.bot.subscribers.exclude(pk=self.instance.pk)
            if others.filter(external_id=external_id).exists():
                raise external_ids.taken()
        return external_id

    def clean_language(self) -> str:
        return languages.code(self.cleaned_data["language"])

    @transaction.atomic
    def save(self, commit: bool = True) -> Subscriber:
        subscriber, data = self.instance, self.cleaned_data
        subscriber.attributes = {name: data[f] for f, name in self._attributes.items() if data[f]}
        attributes.register(subscriber.bot, subscriber.attributes)
        written = [*_PROFILE, "attributes", "note"]
        if {"first_name", "last_name"}.intersection(self.changed_data):
            subscriber.has_given_name = True
            written.append("has_given_name")
        # Never the consent columns: the subscriber may have said /stop meanwhile.
        subscriber.save(update_fields=written)
        if "external_id" in self.changed_data:
            connections.assign(subscriber, data["external_id"])
        had, chosen = set(self.initial["tags"]), set(data["tags"])
        tagging.change(
            add=[(subscriber.pk, tag.pk) for tag in chosen - had],
            remove=[(subscriber.pk, tag.pk) for tag in had - chosen],
        )
        date_changes.notify_listeners(subscriber.bot_id, [subscriber.pk])
        return subscriber


class SubscriberFilter(FilterForm):
    """This filter also gives the subscribers of a bulk action: its `ids`, or all that match."""

    status = forms.ChoiceField(label=_("Status"), required=False, choices=ANY + Status.choices)
    tag = forms.ModelChoiceField(
        Tag.objects.none(), label=_("Tag"), required=False, empty_label=_("Any")
    )
    segment = forms.ModelChoiceField(
        Segment.objects.none(), label=_("Segment"), required=False, empty_label=_("Any")
    )
    language = forms.CharField(
        label=_("Language"), required=False, widget=LanguageSelect(_("Any"), first=())
    )
    source = forms.CharField(label=_("Source"), required=False)
    link = forms.CharField(label=_("Sign-up link"), required=False)
    counted = forms.ChoiceField(label=_("In the overview"), required=False)
    chats = forms.BooleanField(required=False, widget=forms.HiddenInput)  # for their export
    ids = forms.RegexField(r"^\d{1,18}(,\d{1,18})*$", required=False, widget=forms.HiddenInput)

    searched = "name"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["q"].widget.attrs["placeholder"] = _("Name, username or id")
        if "ids" not in self.data:
            del self.fields["ids"]  # or filtering the list would send an empty one
        if "chats" not in self.data:
            del self.fields["chats"]
        if "link" not in self.data:
            del self.fields["link"]  # only a link's page leads to this filter
        self._offer_counted()
        bots = self.actor.bots()
        several = bots.count() > 1
        for name, model in (("tag", Tag), ("segment", Segment)):
            field: Any = self.fields[name]
            field.queryset = model.objects.filter(bot__in=bots).select_related("bot")
            field.label_from_instance = lambda row: f"{row} ({row.bot})" if several else str(row)

    def _offer_counted(self) -> None:
        """Only a number of the overview leads to this filter, and it offers only that one."""
        given, field = self.data.get("counted"), cast(forms.ChoiceField, self.fields["counted"])
        if not given:
            del self.fields["counted"]
            return
        with suppress(ValueError):
            field.choices = [(given, Counted.parse(given).in_words()), *ANY]

    def unconnected(self) -> list[unconnected_ids.UnconnectedId]:
        if not (self.is_valid() and "q" in self.chosen):
            return []
        bots = [self.chosen["bot"]] if "bot" in self.chosen else self.actor.bots()
        return unconnected_ids.find(bots, self.chosen["q"])

    def selection(self) -> Selection:
        chosen, found = self.chosen, Selection()
        # An empty list of ids selects nobody, and must not be dropped like an empty filter.
        if "ids" in self.fields:
            found["ids"] = sorted(int(pk) for pk in chosen.get("ids", "").split(",") if pk)
        if "q" in chosen:
            found["search"] = chosen["q"]
        if "tag" in chosen:
            found["tag"] = chosen["tag"].pk
        if "segment" in chosen:
            found["segment"], found["bot"] = chosen["segment"].rule, chosen["segment"].bot_id
        if "bot" in chosen:
            found["bot"] = chosen["bot"].pk
        for name in ("status", "language", "source", "link", "counted"):
            if name in chosen:
                found[name] = chosen[name]
        if "chats" in chosen:
            found["chat_id__lt"] = 0
        elif self._is_of_people():
            found["chat_type"] = ChatType.PRIVATE.value
        return found

    def _is_of_people(self) -> bool:
        """Groups and channels have their own list, but ask to join and are banned in this one."""
        if "ids" in self.fields or self.chosen.get("status") in Admission.values:
            return False
        return Subscriber.objects.filter(IS_CHAT, bot__in=self.actor.bots()).exists()

    def narrow(self, rows: QuerySet[Subscriber]) -> QuerySet[Subscriber]:
        matching = selection.selected(self.selection())
        if "q" in self.chosen:
            # A rare name is looked for once, and not for the count and then again for the page.
            ids = list(matching.values_list("pk", flat=True)[:_FEW_MATCHES])
            if len(ids) < _FEW_MATCHES:
                return rows.filter(pk__in=ids)
        return rows & matching

    def of_one_bot(self) -> tuple[Bot, Selection]:
        if not self.is_valid():
            raise Refusal(_("That selection no longer exists."))
        matching = selection.selected(self.selection())
        bots = [bot for bot in self.actor.bots() if matching.filter(bot=bot).exists()]
        if len(bots) > 1:
            raise Refusal(_("These subscribers belong to several bots: filter by one bot first."))
        if not bots:
            raise Refusal(_("No subscriber is selected."))
        return bots[0], self.selection() | {"bot": bots[0].pk}


class TagNameForm(Form):
    name = forms.CharField(
        label=_("Tag"), max_length=Tag.NAME_LENGTH, widget=forms.TextInput({"list": "suggestions"})
    )

    def clean_name(self) -> str:
        with as_validation_error():
            names = tags.split(self.cleaned_data["name"])
        if len(names) != 1:
            raise forms.ValidationError(_("Enter one tag."))
        return names[0]


class BulkForm(Form):
    """Carries whom its page counted, so that nobody who comes to match later is changed unseen."""

    counted = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, people: QuerySet[Subscriber], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        signer = signing.Signer(salt="bulk change")
        try:
            given = self.data.get("counted")
            self.packed = signer.unsign(given) if given else _packed(people)
        except signing.BadSignature:
            raise Refusal(_("This page is out of date. Open it again.")) from None
        self.initial["counted"] = signer.sign(self.packed)

    def ids(self) -> list[int]:
        return id_lists.unpack(self.packed)


def _packed(people: QuerySet[Subscriber]) -> str:
    return id_lists.pack(people.values_list("pk", flat=True))


class BulkTagForm(BulkForm, TagNameForm):
    """Asks once more if the tag starts automations, since that sends messages."""

    def __init__(self, *args: Any, starting: Iterable[Automation], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        try:
            typed = [name.lower() for name in tags.split(self.data.get("name", ""))]
        except Refusal:  # which the field itself reports
            typed = []
        started = [each for each in starting if each.tag and each.tag.name.lower() in typed]
        if started:
            # Named after them, so that a tick does not carry over to another tag.
            name = "starts-" + "-".join(str(each.pk) for each in started)
            self.fields[name] = forms.BooleanField(
                label=_("Also start these automations for them: %s") % ", ".join(map(str, started)),
                error_messages={"required": _("This tag starts automations. Tick this to go on.")},
            )
