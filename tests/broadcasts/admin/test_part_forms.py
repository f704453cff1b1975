from broadcasts.admin.forms.parts import PartForm
from broadcasts.composing import posts
from tests.harness.data import make_campaign


def test_the_forms_of_several_parts_read_one_page(bot):
    campaign = make_campaign(bot, "One")
    campaign.parts.create(position=1, text="Two")
    data = {
        f"{prefix}-{rows}-{count}_FORMS": 0
        for prefix in "ab"
        for rows in ("translations", "attachments", "buttons")
        for count in ("TOTAL", "INITIAL")
    }
    data |= {"a-text": "First", "b-text": "Second", "b-translations-TOTAL_FORMS": 1}
    data |= {"b-translations-0-language": "de", "b-translations-0-text": "Zweite"}

    for prefix, part in zip("ab", campaign.parts.all(), strict=True):
        form = PartForm(data, instance=part, prefix=prefix)
        assert form.is_valid()
        form.save()

    first, second = posts.stored(campaign)[0]
    assert (first.part.text, first.translations) == ("First", [])
    assert (second.part.text, second.translations[0].text) == ("Second", "Zweite")
