import base64
import hashlib
import io

from django.core.files.base import ContentFile
from PIL import Image


def photo(colour="teal", size=(320, 200)):
    content = io.BytesIO()
    Image.new("RGB", size, colour).save(content, "PNG")
    return content.getvalue()


def attach(campaign, content, kind="photo"):
    return campaign.first_part.attachments.create(
        file=ContentFile(content, "file"),
        kind=kind,
        file_name="sample.png",
        sha256=hashlib.sha256(content).hexdigest(),
    )


def subscriber_list(rows):
    lines = (
        f"{5_000_000_000 + n},sample{n},Name {n},en,group{n % 20},City {n % 500}"
        for n in range(rows)
    )
    return "\n".join(["chat_id,username,first_name,language,tags,city", *lines])


def upload(kind, content, name="a.html"):
    """A file as a person sends it in the simulator."""
    return {"kind": kind, "name": name, "content": base64.b64encode(content).decode()}
