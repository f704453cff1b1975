"""The demo's campaigns that wait for a newcomer to send them."""

import io
from datetime import timedelta

from django.core.files.base import ContentFile
from PIL import Image, ImageDraw

from broadcasts.campaigns import defaults, templates
from broadcasts.composing import media
from broadcasts.demo import sample_article, sample_kinds
from broadcasts.models import Attachment, Button, Campaign
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot

_SALE = (
    "<b>The winter sale starts today</b> ❄️\n\n"
    'Hello {{ first_name | default: "reader" }}, paperbacks are <i>half price</i>.'
)
_EXCERPT = (
    "It begins:\n<blockquote>The ferry was late, and for once nobody on the island minded."
    "</blockquote>"
)


def add(bot: Bot, shop: str) -> None:
    soon = clock.now().replace(minute=0, second=0, microsecond=0) + timedelta(days=3)
    poll = bot.campaigns.create_with_text(
        "What shall we read next?", name="Book club poll", planned_at=soon
    )
    for label in ("A novel", "Poems", "A biography"):
        poll.first_part.buttons.create(kind=Button.Kind.OPTION, label=label)

    sale = bot.campaigns.create_with_text(_SALE, name="Winter sale", unsubscribe_button=True)
    sale.first_part.translations.create(
        language="de", text="<b>Heute beginnt der Winterschlussverkauf</b> ❄️"
    )
    sale.first_part.buttons.create(label="See the offers", value=f"{shop}/sale")

    book = bot.campaigns.create_with_text(
        "<b>Our book of the month</b> is <i>A Sample Novel</i>.",
        name="Book of the month",
        track_clicks=True,
        goal_event="purchase",
    )
    cover = ContentFile(_cover(), "cover.png")
    book.first_part.attachments.create(
        file=cover, file_name="cover.png", kind=Attachment.Kind.PHOTO, sha256=media.digest(cover)
    )
    excerpt = book.parts.create(position=1, text=_EXCERPT)
    excerpt.buttons.create(label="Read the first chapter", value=f"{shop}/novel")
    question = book.parts.create(position=2, text="Shall we put a copy aside for you?")
    for label, value in (("Yes, please", "yes"), ("No, thanks", "no")):
        question.buttons.create(kind=Button.Kind.ANSWER, label=label, value=value)

    sample_article.add(bot, shop, _cover())
    sample_kinds.add(bot)
    templates.keep(book, "A book and its excerpt", OPERATOR)
    defaults.store(Campaign(bot=bot, goal_event="purchase", utm_campaign="news"), "", OPERATOR)


def _cover() -> bytes:
    picture, file = Image.new("RGB", (720, 400), "#0c4a6e"), io.BytesIO()
    pen = ImageDraw.Draw(picture)
    pen.ellipse((500, 190, 660, 350), "#fbbf24")
    pen.rectangle((0, 290, 720, 400), "#0273b3")
    pen.text((48, 64), "A Sample Novel", "#ffffff", font_size=60)
    picture.save(file, "PNG")
    return file.getvalue()
