import mimetypes

import pytest

from broadcasts.composing import media
from broadcasts.models import Attachment
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_campaign
from tests.harness.forms import as_shown

pytestmark = pytest.mark.any_database


def test_each_kind_of_file_has_its_class():
    assert media.FILE_KINDS.keys() == set(Attachment.Kind.values)


def test_a_preview_guesses_a_kind_of_file_that_it_does_not_know(bot, admin):
    campaign = make_campaign(bot)
    form = as_shown(admin.get(address(campaign))) | {"file_name": "a.png", "file_kind": "hologram"}

    page = admin.post(address(type(campaign), "preview", bot=bot.pk, campaign=campaign.pk), form)

    assert "5 / 1,024" in page.text


@pytest.mark.parametrize("name", ["a.webp", "A.WEBP", "A.JPG"])
def test_a_photo_is_guessed_on_a_system_without_a_list_of_media_types(name, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", mimetypes.MimeTypes().guess_type)

    assert media.guess_kind(name) == Attachment.Kind.PHOTO
