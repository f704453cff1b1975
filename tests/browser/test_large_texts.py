import pytest
from playwright.sync_api import expect

from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from subscribers import attributes
from tests.harness.data import fresh, make_campaign, make_staff

pytestmark = pytest.mark.any_database
PASTE = """(editor, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""  # noqa: E501


def test_a_huge_paste_stays_in_the_editor_with_its_error(open_as, bot):
    # Few, long lines: Chromium is slow to replace tens of thousands of short ones.
    campaign, huge = make_campaign(bot), ("word " * 29 + "word\n") * 1_000
    tag = bot.tags.create(name="<vip>")
    attributes.register(bot, ["city"])
    page = open_as(make_staff())
    page.goto(address(campaign))
    expect(page.locator("#preview")).to_contain_text("Hello")

    page.locator(".tc-rich").evaluate(PASTE, huge)
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator("#preview")).to_contain_text("far longer than Telegram allows")
    assert page.input_value("[name=text]") == "Hello" + huge
    page.fill("[name=text]", "Shorter")
    page.click("#audience summary")
    page.get_by_label("<vip>").first.check()
    page.get_by_role("button", name="Add a translation").click()
    expect(page.locator(".tc-part [data-insert]")).to_contain_text("city")
    page.locator(".tc-part [data-remove]").click()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    expect(page.get_by_label("<vip>").first).to_be_checked()
    assert (fresh(campaign).first_part.text, campaign.tags.get()) == ("Shorter", tag)


@pytest.mark.parametrize(
    ("text", "translations", "problem"),
    [
        pytest.param("word " * 600_000, 0, "far longer than Telegram allows", id="one text"),
        pytest.param("<p>x" * 20_000, 2, "may have 200000", id="together"),
    ],
)
def test_the_server_gives_back_texts_that_are_too_large(bot, admin, text, translations, problem):
    form = {"name": "News", "text": text}
    for part, count in {"translations": translations, "attachments": 0, "buttons": 0}.items():
        form |= {f"{part}-TOTAL_FORMS": count, f"{part}-INITIAL_FORMS": 0}
    for n in range(translations):
        form |= {f"translations-{n}-language": ["de", "fr"][n], f"translations-{n}-text": text}

    answer = admin.post(address(Campaign, "add"), form)

    assert answer.context["form"].part.errors["text"][0].count(problem) == 1
    assert answer.text.count(text.replace("<", "&lt;").replace(">", "&gt;")) == 1 + translations
    assert problem in admin.post(address(Campaign, "preview", bot=bot.pk), form).text
    assert not Campaign.objects.exists()
