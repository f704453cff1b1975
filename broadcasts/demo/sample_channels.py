"""The demo's channel and group, with their members over the last months, and a post."""

import random
from datetime import datetime, timedelta

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import runs
from broadcasts.composing import versions
from broadcasts.models import Delivery, MemberCount, Run
from broadcasts.sending import planning, progress
from subscribers.models import Bot, ChatType, Route

_DAYS = 90
_TEXT = "<b>Open until ten on Friday</b> 🌙\n\nCome and browse, with tea on the house."
_CHANNEL, _GROUP = -1_001_000_000_001, -1_001_000_000_002
_NAMES = {_CHANNEL: "Sample bookshop news", _GROUP: "Sample reading circle"}
_MEMBERS = {_CHANNEL: 4820, _GROUP: 64}
IN_SIMULATOR: dict[int, Json] = {
    chat_id: {"type": kind, "name": _NAMES[chat_id], "members": _MEMBERS[chat_id]}
    for chat_id, kind in ((_CHANNEL, "channel"), (_GROUP, "supergroup"))
}


def add(bot: Bot, dice: random.Random, now: datetime) -> None:
    """Call it last, since the other samples' history is of people alone."""
    bot.campaigns.filter(versions=None, automation=None).update(matching_channels=False)
    post = bot.campaigns.create_with_text(
        _TEXT, name="Late opening", only_channels=True, matching_channels=False
    )
    for chat_id, members in _MEMBERS.items():
        chat = bot.subscribers.create(
            chat_id=chat_id,
            chat_type=ChatType.CHANNEL if chat_id == _CHANNEL else ChatType.GROUP,
            first_name=_NAMES[chat_id],
            joined_at=now - timedelta(days=_DAYS),
        )
        post.channels.add(chat)
        counts = []
        for ago in range(_DAYS):
            day = (now - timedelta(days=ago)).date()
            counts.append(MemberCount(chat=chat, day=day, members=members))
            members -= round(members * dice.uniform(-0.003, 0.01))
        MemberCount.objects.bulk_create(counts)

    start = now - timedelta(days=2)
    run = runs.unsaved(versions.store(versions.draft(post)), start)
    run.key, run.route = "sample:channels", Route.ADMIN
    run.plan_end = planning.last_subscriber_id(bot.pk)
    run.save()
    planning.complete(run)
    run.refresh_from_db()
    run.sent = run.deliveries.update(
        state=Delivery.State.SENT, version=run.version, due_at=start, at=start, message_ids=[1000]
    )
    run.state, run.ended_at = Run.State.FINISHED, start + timedelta(seconds=1)
    run.totals = progress.count_ledger(run)
    run.save()
