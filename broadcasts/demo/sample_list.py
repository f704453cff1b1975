"""A draft that gives a few readers a coupon each, from a spreadsheet with some faults."""

import io

from broadcasts.campaigns import recipient_lists
from broadcasts.lists.reading import Choices
from broadcasts.team.actors import OPERATOR
from subscribers import selection, spreadsheets
from subscribers.models import Bot

_TEXT = (
    '<b>A coupon for you</b> 🎟\n\nHello {{ first_name | default: "reader" }}, the code '
    "<code>{{ data.code }}</code> takes {{ data.discount }} off your next book."
)
_READERS = 12
_STRANGER = 6_000_000_001


def add(bot: Bot) -> None:
    readers = selection.recipients(bot.pk, {}).filter(chat_id__gt=0).order_by("pk")[:_READERS]
    chat_ids = [*(reader.chat_id for reader in readers), _STRANGER]
    rows = [
        [chat_id, "" if n == 5 else f"BOOK-{n * 37:04}", "20%" if n % 3 else "30%"]
        for n, chat_id in enumerate(chat_ids, 1)
    ]
    file = io.BytesIO(
        "".join(spreadsheets.as_csv([["Chat id", "Code", "Discount"], *rows])).encode()
    )
    campaign = bot.campaigns.create_with_text(_TEXT, name="Personal coupons")
    recipient_lists.upload(campaign, file, "sample-coupons.csv", Choices(), OPERATOR)
