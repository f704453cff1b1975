import pytest

from broadcasts.campaigns import parts
from broadcasts.composing import posts, versions
from broadcasts.composing.message import Message
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.approving import approve, require_approval, staff
from tests.harness.data import fresh, make_campaign, set_text, start
from tests.harness.posts import following, written

LINK = [{"label": "Shop", "value": "https://example.org/"}]


def read(campaign, language=""):
    """For each arm, its parts' texts, with a star for each row of buttons."""
    found = Message.of(versions.draft(fresh(campaign))).posts
    variants = [[part.variants[language] for part in post] for post in found]
    return [[each["text"] + "*" * len(each["buttons"]) for each in post] for post in variants]


def test_parts_and_arms_are_moved_copied_and_removed_with_their_buttons(bot):
    campaign = written(bot, "One", buttons=LINK, parts=following("Two", "Three"))

    assert parts.move_earlier(campaign.parts.get(text="Two"), OPERATOR) == campaign.first_part
    copied = parts.add_arm(campaign.first_part, OPERATOR)
    assert read(campaign) == [["Two", "One*", "Three"]] * 2

    parts.remove_part(campaign.first_part, OPERATOR)
    assert read(campaign) == [["One*", "Three"], ["Two", "One*", "Three"]]
    parts.remove_arm(copied, OPERATOR)
    assert read(campaign) == [["One*", "Three"]]
    with pytest.raises(Refusal, match="has been removed"):
        parts.add_part(copied, OPERATOR)


def test_an_eleventh_part_is_refused(bot):
    campaign = written(bot, parts=following(*"23456789X"))
    with pytest.raises(Refusal, match="at most 10 parts"):
        parts.add_part(campaign.first_part, OPERATOR)
    assert len(posts.stored(campaign)[0]) == 10


def test_a_split_gives_each_language_every_part_and_moves_the_buttons_to_the_end(bot):
    campaign = written(bot, buttons=LINK, parts=following("Last"))
    set_text(campaign, "a" * 3000 + "\n\n" + "b" * 3000)
    campaign.first_part.translations.create(language="de", text="Eins\n\nZwei")

    parts.split(campaign.first_part, OPERATOR)

    assert read(campaign) == [["a" * 3000, "b" * 3000 + "*", "Last"]]
    assert read(campaign, "de") == [["Eins", "Zwei*", "Last"]]


@pytest.mark.any_database
@pytest.mark.parametrize("around", ["<b>%s</b>", "{%% if city %%}%s{%% endif %%}"])
def test_formatting_and_conditions_stay_whole_where_they_fit(bot, around):
    long = around % ("a" * 2000 + "\n\n" + "b" * 2000) + " End."
    campaign = make_campaign(bot, f"{'c' * 200}\n\n{long}")

    parts.split(campaign.first_part, OPERATOR)

    assert [part.text for part in campaign.parts.all()] == ["c" * 200, long]


@pytest.mark.any_database
def test_an_approval_covers_every_part_and_their_authors_cannot_give_it(bot):
    campaign = written(require_approval(bot), parts=following("Two"), arms=following("B"))
    approve(campaign)
    sender, author = staff("Sender"), staff()
    start(campaign, sender)

    parts.move_earlier(campaign.parts.get(text="Two"), author)

    with pytest.raises(Refusal, match="approv"):
        start(campaign, sender)
    assert approvals.why_not_decide(approvals.request(fresh(campaign), staff("Editor")), author)
