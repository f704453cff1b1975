"""Makes connect links. `bot/connections.py` has what opening one does."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import segno
from django.db import transaction

from broadcasts.models import AuditEntry, ConnectLink
from broadcasts.team.actors import Actor
from subscribers import attributes, batches, clock, keys, tags
from subscribers.models import Bot
from subscribers.phrases import gettext as _

RIGHT = "subscribers.add_subscriber"
USUAL_HOURS, MOST_HOURS = 24, 365 * 24


@dataclass(frozen=True)
class Person:
    """What the chat that opens a link is given."""

    external_id: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    tags: Sequence[str] = ()


@dataclass(frozen=True)
class Made:
    code: str
    url: str
    expires_at: datetime

    @property
    def qr_code(self) -> str:
        # Choosing the best mask would take most of the time, and any of them can be read.
        return segno.make_qr(self.url, error="m", mask=2).png_data_uri(scale=6)


def make(
    bot: Bot, people: Sequence[Person], hours: int, actor: Actor, seed: str = ""
) -> dict[str, Made]:
    """A link for each external id, in place of its earlier one.

    The same `seed` gives the same codes, so that a repeat does not void those just handed out.
    """
    actor.require(RIGHT, bot)
    actor.require("subscribers.change_subscriber", bot)
    seed, now = seed or secrets.token_hex(), clock.now()
    expires_at = now + timedelta(hours=hours)
    with transaction.atomic():
        attributes.register(bot, (name for person in people for name in person.attributes))
        known_tags = tags.ensure(bot, (name for person in people for name in person.tags))
        actor.audit(AuditEntry.Action.ADD, bot, _("Connect links"), str(len(people)))
    attribute_ids = dict(bot.attributes.values_list("name", "pk"))
    codes = {person.external_id: _code(seed, bot, person.external_id) for person in people}
    for start in range(0, len(people), batches.size()):
        if start:
            batches.let_others_write()
        rows = [
            {
                "bot_id": bot.pk,
                "external_id": person.external_id,
                "digest": ConnectLink.digest_of(codes[person.external_id]),
                "attributes": {attribute_ids[name]: v for name, v in person.attributes.items()},
                "tag_ids": [known_tags[name.lower()].pk for name in person.tags],
                "made_by_id": actor.user_id,
                "made_by_key_id": actor.key and actor.key.pk,
                "created_at": now,
                "expires_at": expires_at,
                "used_by_id": None,
            }
            for person in people[start : start + batches.size()]
        ]
        with transaction.atomic():
            repeats = ConnectLink.objects.filter(digest__in=[row["digest"] for row in rows])
            locked = repeats.order_by("pk").select_for_update().values_list("digest", "used_by")
            used = {digest for digest, used_by in locked if used_by}
            unused = [row for row in rows if row["digest"] not in used]
            batches.insert(ConnectLink, unused, ("bot_id", "external_id"), overwrite=list(rows[0]))
    return {each: Made(code, bot.start_link(code), expires_at) for each, code in codes.items()}


def _code(seed: str, bot: Bot, external_id: str) -> str:
    return ConnectLink.CODE_PREFIX + keys.keyed_hash(f"connect:{seed}:{bot.pk}:{external_id}")[:32]
