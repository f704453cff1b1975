"""The demo's article."""

from django.core.files.base import ContentFile

from broadcasts.composing import media
from broadcasts.models import Attachment
from subscribers.models import Bot

_TEXT = """<h1>The winter reading guide</h1>
Hello {{ first_name | default: "reader" }}, here is what we are reading by the stove.
<img src="novel.png">
<h2>Three to begin with</h2>
<ol><li><i>A Sample Novel</i></li>
<li><i>Sample Poems</i></li>
<li><i>A Sample Life</i></li></ol>
<blockquote>The ferry was late, and for once nobody on the island minded.</blockquote>
<h2>Opening hours</h2>
<table bordered><tr><th>Days</th>
<th>Hours</th></tr>
<tr><td>Monday to Friday</td>
<td>9 to 18</td></tr>
<tr><td>Saturday</td>
<td>10 to 14</td></tr></table>
<details><summary>Can I order by post?</summary>
Yes, and we wrap it as a present if you ask.</details>"""


def add(bot: Bot, shop: str, picture: bytes) -> None:
    guide = bot.campaigns.create(name="Reading guide")
    part, file = guide.parts.create(text=_TEXT, article=True), ContentFile(picture, "novel.png")
    part.attachments.create(
        file=file, file_name="novel.png", kind=Attachment.Kind.PHOTO, sha256=media.digest(file)
    )
    part.buttons.create(label="Visit the shop", value=shop)
