"""The demo's inbox: a few of the bookshop's invented customers have answered its last campaign."""

from datetime import datetime, timedelta

from broadcasts.features.inbox import message_store
from broadcasts.models import Delivery, Run, Update

_WRITTEN = (
    ["Yes please! Two seats, if there is room."],
    ["I paid for my order but cannot log in.", "It says that my address is unknown."],
    ["Is the reading in English?"],
    ["Gibt es das Buch auch als Hörbuch?"],
)


def add(run: Run, now: datetime) -> None:
    sent = run.deliveries.filter(state=Delivery.State.SENT, followed_by="").order_by("pk")
    people = {str(each.subscriber): each.subscriber for each in sent.select_related("subscriber")}
    for number, (person, texts) in enumerate(zip(people.values(), _WRITTEN, strict=False), 1):
        assert person
        for position, text in enumerate(texts):
            at = min(now, run.started_at + timedelta(hours=number, minutes=position))
            # With no message id, which the simulator's own first messages would repeat.
            update = Update(bot=run.bot, update_id=0, received_at=at)
            message_store.keep(update, {"text": text}, person, opens=True)
