"""Finds one person in free text, and nobody whose name or id merely contains theirs."""

import re

from django.db.models import Q

from subscribers.models import Subscriber

BLANK = "…"
_GROUP_MARK = "[,. '\xa0\u202f]?"


class Mentions:
    """A mention is their id, however its digits are grouped, or their @username or its link."""

    def __init__(self, subscriber: Subscriber) -> None:
        self._digits, self._username = str(abs(subscriber.chat_id)), subscriber.username.lower()
        forms = [f"(?<![0-9]){_GROUP_MARK.join(self._digits)}(?![0-9])"]
        if self._username:
            forms.append(rf"(?:(?<!\w)@|t\.me/){re.escape(self._username)}(?!\w)")
        self.pattern = "|".join(forms)
        self._pattern = re.compile(self.pattern, re.IGNORECASE)

    def may_be_in(self, field: str) -> Q:
        """A rough filter, so that only few rows need reading. No mark splits an id's end."""
        query = Q(**{f"{field}__contains": self._digits[-3:]})
        if self._username:
            query |= Q(**{f"{field}__icontains": self._username})
        return query

    def are_in(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def is_username(self, text: str) -> bool:
        """Whether a word is a username, where it can be nothing else and so needs no @."""
        return bool(self._username) and text.lower() == self._username

    def blanked_in(self, text: str) -> str:
        return self._pattern.sub(BLANK, text)
