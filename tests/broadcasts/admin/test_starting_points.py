"""A new campaign starts from its bot's defaults, or from a template."""

import pytest
from django.core.files.storage import default_storage

from broadcasts.campaigns import campaigns, defaults, references, templates
from broadcasts.composing import versions
from broadcasts.models import AuditEntry, Campaign, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, authors
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.approving import require_approval, staff
from tests.harness.data import fresh, make_bot, make_campaign, set_text
from tests.harness.files import attach, photo
from tests.harness.forms import as_shown, words_on
from tests.harness.tab import Tab

CHOSEN = {
    "footer": "<i>Your bookshop</i>",
    "track_clicks": "on",
    "unsubscribe_button": "on",
    "goal_event": "purchase",
    "utm_campaign": "news",
}


@pytest.fixture(autouse=True)
def public(settings):
    settings.PUBLIC_URL = "https://telecast.example"


def submit(client, page, **typed):
    return client.post(page, as_shown(client.get(page)) | typed)


def write(client, bot, words="Sale", without=()):
    """Types above whatever the new campaign's box holds."""
    form = as_shown(client.get(page := address(Campaign, "add", bot=bot.pk)))
    form |= {"name": "News", "text": words + ("" if "footer" in without else form["text"])}
    client.post(page, {name: value for name, value in form.items() if name not in without})
    return Campaign.objects.latest("pk")


def test_defaults_are_copied_into_new_drafts_of_the_admin_alone(bot, admin):
    submit(admin, address(bot, "defaults"), **CHOSEN)
    campaign = write(admin, bot)
    digest = versions.digest_of(campaign)

    assert campaign.first_part.text == "Sale\n\n<i>Your bookshop</i>"
    assert [getattr(campaign, n) for n in defaults.FIELDS] == [True, True, "purchase", 7, "news"]
    assert "Your bookshop" in AuditEntry.objects.get(action="edit").detail
    submit(admin, address(bot, "defaults"), footer="Another", utm_campaign="")
    assert versions.digest_of(fresh(campaign)) == digest and bot.campaigns.count() == 1
    plain = campaigns.from_text(bot, "Hi", OPERATOR)
    assert (plain.first_part.text, plain.track_clicks, plain.goal_event) == ("Hi", False, "")
    assert write(admin, make_bot()).first_part.text == "Sale"


@pytest.mark.any_database
def test_a_receipt_does_not_take_the_default_goals_credit_unless_asked(bot, admin):
    submit(admin, address(bot, "defaults"), **CHOSEN)
    submit(admin, address(Campaign, "add", bot=bot.pk), text="Paid", service="on")
    receipt = Campaign.objects.get(service=True)
    assert receipt.goal_event == ""

    submit(admin, address(receipt), goal_event="purchase")
    submit(admin, address(receipt), text="Please pay")
    assert (fresh(receipt).goal_event, fresh(receipt).first_part.text) == ("purchase", "Please pay")


@pytest.mark.any_database
def test_a_default_that_has_become_impossible_is_left_out(bot, admin, settings):
    submit(admin, address(bot, "defaults"), **CHOSEN)
    settings.PUBLIC_URL = ""

    campaign = defaults.create_campaign(bot, OPERATOR, name="News")

    assert not campaign.track_clicks and campaign.first_part.text == CHOSEN["footer"]


@pytest.mark.any_database
def test_the_calendar_shows_a_posts_words_without_the_footer(bot, admin):
    submit(admin, address(bot, "defaults"), footer=CHOSEN["footer"])
    Campaign.objects.filter(pk=write(admin, bot, "Fresh bread").pk).update(planned_at=clock.now())

    page = admin.get(address(Schedule, "calendar")).text
    assert "Fresh bread" in page and "Your bookshop" not in page


@pytest.mark.parametrize(("footer", "cause"), [("{{ town }}", "no field"), ("a" * 1025, "1024")])
def test_a_faulty_footer_is_refused(bot, admin, footer, cause):
    answer = submit(admin, address(bot, "defaults"), footer=footer)

    assert cause in words_on(answer) and not defaults.of(bot).pk


@pytest.mark.any_database
def test_whoever_set_a_default_wrote_the_campaigns_that_keep_it(bot, login):
    former, signer, counter, writer = (staff() for _ in range(4))
    page = address(require_approval(bot), "defaults")
    submit(login(former.user), page, footer="Sale ends soon")
    submit(login(signer.user), page, footer="Your bookshop")
    submit(login(counter.user), page, track_clicks="on")

    def writers(**choices):
        return authors.of(versions.draft(write(login(writer.user), bot, **choices)))

    assert writers(without=["footer", "track_clicks"]) == {writer.user.pk}
    assert writers() == {signer.user.pk, counter.user.pk, writer.user.pk}
    assert approvals.why_not_decide(
        approvals.request(Campaign.objects.latest("pk"), writer), signer
    )


def test_a_template_outlives_its_campaign_with_files_audience_and_writers(bot, login):
    author, user = staff(), staff("Editor")
    campaign, client = write(login(author.user), bot, "Weekly news"), login(user.user)
    campaign.tags.add(tag := bot.tags.create(name="readers"))
    campaign.parts.create(position=1, text="More").translations.create(language="de", text="Mehr")
    attach(campaign, photo())
    kept = versions.draft(campaign)
    Campaign.objects.update(expires_at=clock.now())
    submit(client, address(campaign, "keep_template"), name="Weekly")
    campaign.delete()
    template = templates.of(bot).get()

    assert not bot.campaigns.exists() and client.get(address(template)).status_code == 404
    with pytest.raises(Refusal, match="Weekly"):
        references.require_unused_tag(tag)
    page = client.get(address(bot, "templates"))
    assert "Weekly news" in words_on(page)
    for _click in range(2):
        client.post(address(bot, "use_template", template=template.pk), as_shown(page))
    submit(client, address(bot, "delete_template", template=template.pk))

    made = versions.draft(bot.campaigns.get())
    assert made.digest == kept.digest and author.user.pk in authors.of(made)
    assert default_storage.exists(made.message["media"][0]["path"]) and not templates.of(bot)


def test_a_template_is_replaced_only_on_request(bot, admin):
    page = address(campaign := make_campaign(bot, "Old"), "keep_template")
    submit(admin, page, name="Weekly")
    set_text(campaign, "New")

    assert "already" in words_on(submit(admin, page, name="Weekly"))
    assert templates.of(bot).get().first_part.text == "Old"
    submit(admin, page, name="Weekly", replaces="on")
    assert templates.of(bot).get().first_part.text == "New"


@pytest.mark.any_database
def test_a_template_belongs_to_its_bot(bot, admin):
    template = templates.keep(make_campaign(bot), "Weekly", OPERATOR)

    assert admin.post(address(make_bot(), "use_template", template=template.pk)).status_code == 404


@pytest.mark.any_database
def test_a_translation_that_is_only_the_footer_is_refused(bot, admin):
    submit(admin, address(bot, "defaults"), footer=CHOSEN["footer"])
    tab = Tab(admin, address(Campaign, "add", bot=bot.pk))
    tab.add_row("translations", language="de", text=tab.fields["text"])
    assert "Write the translation above the footer" in tab.save(text="Sale").text
    assert not Campaign.objects.exists()


@pytest.mark.any_database
def test_an_address_typed_without_a_scheme_gets_https(bot, admin):
    completed = ["example.org:8443/a", "example.org/{{ first_name }}"]
    kept = ["http://example.org", "tg://settings", "{{ data.link }}"]
    tab = Tab(admin, address(Campaign, "add", bot=bot.pk))
    for row, value in enumerate(completed + kept, 1):
        tab.add_row("buttons", label="Go", kind="url", value=value, row=row)
    tab.add_row("buttons", label="Copy", kind="copy_text", value="example.org", row=9)
    tab.save(text="Sale")
    stored = [each.value for each in Campaign.objects.get().first_part.buttons.order_by("row")]
    assert stored == [*(f"https://{each}" for each in completed), *kept, "example.org"]
