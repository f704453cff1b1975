"""The campaign's page around its editor."""

import pytest
from playwright.sync_api import expect

from broadcasts.models import Approval, Campaign, StaffChat
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot, Tag
from tests.harness.data import add_people, fresh, make_campaign, make_staff
from tests.harness.files import attach, photo

pytestmark = pytest.mark.any_database
DROPPED = """(files) => {
  const transfer = new DataTransfer();
  for (const [name, bytes] of files) {
    transfer.items.add(new File([new Uint8Array(bytes)], name, { type: "image/png" }));
  }
  return transfer;
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_languages_readers_and_the_audience(open_as, bot):
    bot.subscribers.update(language="en")
    add_people(bot, [4, 5], language="de-at", first_name="Greta")
    tags = Tag.objects.bulk_create(Tag(bot=bot, name=f"tag {n:03}") for n in range(300))
    tags[250].subscribers.set(bot.subscribers.filter(chat_id__in=[1, 4]))
    campaign, page = make_campaign(bot, "Hello {{ first_name }}"), open_as(make_staff("Editor"))
    page.goto(address(campaign))
    shown, audience = page.locator("#preview"), page.locator(".tc-audience")
    expect(audience).to_have_text("Everyone 5 recipients")

    press(page, "German (2)")
    page.keyboard.type("Hallo {{ first_name }}")
    expect(shown).to_contain_text("Hallo Greta")
    expect(page.locator(".tc-part")).to_contain_text("2 recipients get this text.")
    for name, text in {"Chen": "Hello Chen", "Greta": "Hallo Greta"}.items():
        page.get_by_label("As seen by").fill(name)
        page.keyboard.press("Enter")
        expect(shown).to_contain_text(text)
    assert not campaign.first_part.translations.exists()

    page.get_by_label("As seen by").fill("Chen")
    page.click("#audience summary")
    page.get_by_label("Search: Tags", exact=True).fill("250")
    page.keyboard.press("Enter")
    expect(audience).to_have_text("tag 250 2 recipients")
    expect(shown).to_contain_text("Chen is not among the recipients.")
    page.focus("[name=name]")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved.")).to_be_visible()
    expect(page.locator("[name=tags]").first).to_be_checked()
    assert (campaign.tags.get(), campaign.first_part.translations.get().language) == (
        tags[250],
        "de",
    )


def test_files_a_long_post_and_buttons_that_save(open_as, bot):
    Bot.objects.update(requires_approval=True)
    campaign, page = make_campaign(bot, "A line of text\n" * 100), open_as(make_staff("Editor"))
    attach(campaign, photo())
    page.goto(address(campaign))
    names = page.locator(".tc-file-name")

    page.locator(".tc-rich > div").nth(60).click()
    expect(page.locator(".tc-length")).to_have_text("1,499 / 1,024")
    expect(page.locator(".tc-length")).to_be_in_viewport()
    expect(page.locator(".tc-live-problem")).to_contain_text("Telegram allows 1024")
    expect(page.locator(".tc-live-problem")).to_be_in_viewport()
    page.keyboard.press("Control+a")
    page.keyboard.type("Short")

    files = [(f"{colour}.png", list(photo(colour, (8, 8)))) for colour in ("red", "blue")]
    page.dispatch_event(".tc-rich", "drop", {"dataTransfer": page.evaluate_handle(DROPPED, files)})
    expect(names).to_have_text(["sample.png", "red.png", "blue.png"])
    names.nth(1).evaluate("name => name.scrollIntoView({ block: 'center' })")
    names.last.drag_to(names.first)
    page.get_by_label("Move up").last.click()
    order = ["blue.png", "red.png", "sample.png"]
    expect(names).to_have_text(order)
    press(page, "Request approval")

    expect(page.get_by_role("link", name="Waiting")).to_be_visible()
    asked = Approval.objects.get().version.message
    assert (asked["variants"][""]["text"], [f["name"] for f in asked["media"]]) == ("Short", order)

    page.fill("[name=name]", "Renamed")
    press(page, "Duplicate")
    page.wait_for_url("**/duplicate/")
    press(page, "Duplicate")
    expect(names).to_have_text(order)
    assert (fresh(campaign).name, Campaign.objects.latest("pk").name) == (
        "Renamed",
        "Copy of Renamed",
    )


def test_boxes_for_example_data_follow_the_text(open_as, bot):
    staff = make_staff("Editor")
    StaffChat.objects.create(bot=bot, user=staff, chat_id=900)
    campaign, page = make_campaign(bot, "Order"), open_as(staff)
    page.goto(address(campaign))
    shown, boxes = page.locator("#preview .tc-text"), page.locator("#examples")
    expect(shown).to_have_text("Order")
    expect(boxes).to_be_hidden()

    page.locator(".tc-rich").click()
    page.keyboard.type(" {{ data.order }}\n{% for line in data.lines %}\n{{ line.name }} ")
    page.keyboard.type('{{ line.price | money: "EUR" }}\n{% endfor %}')
    press(page, "+ Add a button")
    page.fill("[name=buttons-0-label]", "Copy")
    page.fill("[name=buttons-0-value]", "{{ data.order }}")
    page.click("[data-unfold]")
    page.select_option("[name=buttons-0-kind]", label="Copy a code")
    page.select_option("[name=buttons-0-style]", label="Green")
    press(page, "Save and send me a test")
    expect(page.get_by_text("fill in data.order, data.lines under")).to_have_count(2)

    boxes.get_by_label("data.order").fill("A<7>")
    boxes.get_by_label("name").fill("Mistake")
    for name in ("Tea", "Cake"):
        press(page, "+ Add an item")
        page.keyboard.type(name)
        page.keyboard.press("Tab")
        page.keyboard.type("2,5")
    boxes.get_by_role("button", name="Remove").first.dblclick()
    expect(shown).to_have_text("Order A<7>\nTea €2.50\nCake €2.50")
    press(page, "Save and send me a test")

    expect(page.get_by_text("Telegram accepted the test")).to_be_visible()
    expect(boxes.get_by_label("name").last).to_have_value("Cake")
    (test,) = bot.telegram.chat(900)
    assert test["text"] == "Order A<7>\nTea €2.50\nCake €2.50"
    assert test["buttons"] == [
        [{"text": "Copy", "copy_text": {"text": "A<7>"}, "style": "success"}]
    ]
