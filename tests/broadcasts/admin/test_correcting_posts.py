"""All parts of a post are corrected on one page, and previewed as their reader gets them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from broadcasts.composing.message import Message
from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import correction_edits
from tests.harness.data import add_people, fresh, start
from tests.harness.files import attach, photo
from tests.harness.forms import as_shown
from tests.harness.posts import following, written

pytestmark = pytest.mark.any_database


def said(run):
    return [each.variants[""]["text"] for each in Message.of(fresh(run).version).each()]


def test_one_correction_edits_several_parts_and_variants_and_leaves_the_rest(bot, admin):
    campaign = written(bot, "One", parts=following("Two", "Three"), arms=following("B"))
    page = address(run := start(campaign), "correct")
    typed = {"text": "One!", "part0_2-text": "Three!", "part1_0-text": "B!"}

    admin.post(page, as_shown(admin.get(page)) | typed)

    assert said(run) == ["One!", "Two", "Three!", "B!"]
    edits = correction_edits.of(run.children.get())
    assert [edit[:2] for edit in edits] == [(0, 0), (0, 2), (1, 0)]


def test_a_fault_names_its_part_and_no_edit_is_lost(bot, admin):
    page = address(run := start(written(bot, "One", parts=following("Two"))), "correct")

    answer = admin.post(page, as_shown(admin.get(page)) | {"text": "One!", "part0_1-text": ""})

    assert "Part 2: The message is empty" in answer.text and not run.children.exists()
    admin.post(page, as_shown(answer) | {"part0_1-text": "Two!"})
    assert said(run) == ["One!", "Two!"]


def test_the_preview_drops_a_replaced_photo_and_only_an_upload_replaces_it(bot, admin):
    attach(campaign := written(bot, "One", parts=following("Two")), photo())
    page = address(run := start(campaign), "correct")
    form = as_shown(admin.get(page))
    assert "<img" in admin.post(address(run, "preview"), form).text

    form["file_0_name"] = "new.png"
    shown = admin.post(address(run, "preview"), form).text

    assert "<img" not in shown and "What the correction changes" in shown
    assert "Nothing has been changed yet." in admin.post(page, form).text
    admin.post(page, form | {"file_0": SimpleUploadedFile("new.png", photo("red"))})
    assert Message.of(fresh(run).version).media[0]["name"] == "new.png"


@pytest.mark.parametrize("is_correction", [False, True])
def test_a_reader_keeps_their_language_while_an_untranslated_part_is_written(
    bot, admin, is_correction
):
    add_people(bot, [9001], first_name="Greta", language="de")
    campaign = written(bot, "Good morning", parts=following("{{ first_name }}, see you"))
    campaign.first_part.translations.create(language="de", text="Guten Morgen")
    page, preview = address(campaign), address(Campaign, "preview", campaign=campaign.pk)
    part = campaign.parts.last().pk
    if is_correction:
        run = start(campaign)
        page, preview, part = address(run, "correct"), address(run, "preview"), "0_1"

    shown = admin.post(preview, as_shown(admin.get(page)) | {"reader": "Greta", "part": part}).text

    assert "Guten Morgen" in shown and "Greta, see you" in shown and "Good morning" not in shown
