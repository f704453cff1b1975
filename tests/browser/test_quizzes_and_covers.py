"""Writing a quiz, and a video with a spoiler and a cover."""

from playwright.sync_api import expect

from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.monitoring import samples
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_bot, make_campaign, make_staff
from tests.harness.files import attach, photo


def given(name, media_type, content):
    return {"name": name, "mimeType": media_type, "buffer": content}


def test_a_hidden_video_with_a_cover_is_followed_by_a_quiz(open_as):
    campaign = make_campaign(make_bot(people=1, updates="poll"), "The ending")
    campaign.parts.create(position=1, text="Who did it?")
    sticker = attach(campaign, samples.sticker(), "sticker")
    sticker.part, sticker.file_name = campaign.parts.create(position=2), "smile.webp"
    sticker.save()
    page = open_as(make_staff(), viewport={"width": 1280, "height": 1400})
    page.goto(address(campaign))
    film, quiz, last = page.locator("[data-message]").all()
    expect(film.get_by_label("Show the text above")).to_be_hidden()
    expect(last.get_by_label("Hide as a spoiler")).to_be_hidden()

    video = given("film.mp4", "video/mp4", samples.read("sample.mp4"))
    film.locator("[data-chooser]").set_input_files(video)
    film.get_by_label("Hide as a spoiler").check()
    film.get_by_label("Cover", exact=True).set_input_files(given("a.png", "image/png", photo()))
    film.get_by_label("Show the text above").check()
    quiz.get_by_text("Add a question…").click()
    quiz.get_by_role("button", name="Quiz").click()
    for n, label in enumerate(["The butler", "The cook"]):
        quiz.get_by_label("Label").nth(n).fill(label)
    quiz.get_by_label("Right answer").first.uncheck()
    quiz.get_by_label("Right answer").last.check()
    quiz.get_by_label("Explanation").fill("She had the key.")

    expect(page.locator("#preview")).to_contain_text("The cook ✓")
    expect(page.locator("#preview")).to_contain_text("She had the key.")
    expect(page.locator("#preview [data-caption-above] img[data-spoiler]")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#preview [data-caption-above] img[data-spoiler]")).to_be_visible()
    first, second, _last = Message.of(versions.draft(campaign)).posts[0]
    assert first.caption_above and {"spoiler", "cover"} < first.media[0].keys()
    assert [choice.correct for choice in second.choices("")] == [False, True]

    film.get_by_label("Remove the cover").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()
    assert "cover" not in Message.of(versions.draft(campaign)).media[0]
