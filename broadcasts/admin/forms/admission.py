from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.forms import Form
from subscribers.models import Subscriber

MOST_AT_ONCE = 200


class ShownPeopleForm(Form):
    """Remembers whom the page listed, so that nobody who asks meanwhile is let in unseen."""

    shown = forms.RegexField(r"^\d{1,18}(,\d{1,18})*$", widget=forms.HiddenInput)

    def __init__(self, people: list[Subscriber], **kwargs: Any) -> None:
        super().__init__(initial={"shown": ",".join(str(each.pk) for each in people)}, **kwargs)
        self._people = people

    def still_shown(self) -> list[Subscriber]:
        ids = set(map(int, self.cleaned_data["shown"].split(",")))
        return [person for person in self._people if person.pk in ids]


class BanByIdForm(Form):
    chat_id = forms.IntegerField(
        label=_("Chat id"), help_text=_("A person's chat id is their Telegram user id.")
    )
    action = forms.ChoiceField(
        label=_("Action"),
        widget=forms.RadioSelect,
        choices=[("ban", _("Ban")), ("lift", _("Lift the ban"))],
        initial="ban",
    )


class EraseForm(Form):
    ban = forms.BooleanField(
        label=_("Also ban them"),
        required=False,
        help_text=_("Then not even their own /start brings them back."),
    )
