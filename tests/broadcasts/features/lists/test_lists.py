"""Sending to a spreadsheet: who gets which row, and what becomes of the others."""

import io
from datetime import time, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from broadcasts.campaigns import (
    amendments,
    attribute_changes,
    campaigns,
    direct,
    direct_batches,
    recipient_lists,
    runs,
    templates,
)
from broadcasts.composing import versions
from broadcasts.demo import sample_list
from broadcasts.features.inbox import transcript
from broadcasts.lists import checks, reading
from broadcasts.lists.reading import Choices
from broadcasts.maintenance import person_erasure
from broadcasts.models import Conversation, ListRow, Run, Schedule
from broadcasts.reporting import absence, forecast
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import planning
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import attributes, clock
from subscribers.errors import Refusal
from subscribers.models import Route
from tests.harness.api import caller
from tests.harness.by_hand import drained, hear
from tests.harness.cleanup import clean_up_after
from tests.harness.data import (
    add_people,
    fresh,
    make_campaign,
    make_staff,
    outcomes,
    set_text,
    start,
)

BILL = "Pay {{ data.amount }}"
UTC = ZoneInfo("UTC")


def upload(campaign, text, actor=OPERATOR, **choices):
    file = io.BytesIO(text.encode())
    return recipient_lists.upload(campaign, file, "fees.csv", Choices(**choices), actor)


def listed(bot, text="chat_id,Amount\n1,010\n2,20", message=BILL, **choices):
    campaign = make_campaign(bot, message)
    upload(campaign, text, **choices)
    return campaign


def groups(campaign):
    account = checks.account_of(versions.draft(fresh(campaign)))
    return [verdict.group for _line, verdict in sorted(account.verdicts.items())]


def texts(bot):
    return {message["chat_id"]: message["text"] for message in bot.telegram.received()}


def test_every_row_is_accounted_for_and_nobody_gets_a_guess(bot):
    attributes.register(bot, ["phone", "amount"])
    for chat_id in range(11, 19):
        own = {"phone": f"+4917012345{13 if chat_id == 14 else chat_id}", "amount": "OLD"}
        add_people(bot, [chat_id], attributes=own, subscribed=chat_id != 15)
    sheet = """Fees, March

Mobile;Amount
0170 12345-11;0,50 €
+49 (0)170 1234512;
0170 1234513;3
0170 1234515;4
0170 1234516;5
00491701234516;6
0170 1234517;7
491701234517;7
0170 1234518;8;9
0170 9999999;10
;11"""
    campaign = listed(bot, sheet)
    expected = "ready lacks_value several left twice twice ready twice malformed no_match no_match"

    assert groups(campaign) == expected.split()
    assert forecast.of(versions.draft(campaign)).recipients == 2
    run = drained(start(campaign))

    assert texts(bot) == {11: "Pay 0,50 €", 17: "Pay 7"}
    assert groups(campaign) == expected.split() and run.recipients == 2
    assert "Lacks a value" in absence.why(run, bot.subscribers.get(chat_id=12))
    assert bot.subscribers.get(chat_id=11).attributes["amount"] == "OLD"
    assert not run.deliveries.exclude(text="")


@pytest.mark.any_database
def test_a_message_must_fit_the_list(bot):
    attributes.register(bot, ["amount"])
    sheet = "chat_id,Amount,Kind\n1,,free\n2,,paid\n3,5,paid"
    campaign = listed(bot, sheet, '{% if data.kind == "paid" %}{{ data.amount }}{% endif %} Hi')
    assert groups(campaign) == ["ready", "lacks_value", "ready"]
    set_text(campaign, '{{ data.amount | default: "nothing" }}')
    assert groups(campaign) == ["ready"] * 3
    campaign.excluded_tags.add(tag := bot.tags.create(name="paid"))
    bot.subscribers.get(chat_id=3).tags.add(tag)
    assert groups(campaign) == ["ready", "ready", "outside"]

    for text, refusal in [("{{ amount }}", "may be old"), ("{{ data.total }}", "data.amount")]:
        set_text(campaign, text)
        with pytest.raises(Refusal, match=refusal):
            start(campaign)


def test_ways_of_matching(bot):
    attributes.register(bot, ["email"])
    own = {"username": "Ada_L", "external_id": "007", "attributes": {"email": "Ada@x.org"}}
    bot.subscribers.filter(chat_id=1).update(**own)

    for sheet in ["External ID\n007\n7", "Username\n@ada_l\n@bo", "E-mail\nADA@x.org\nb@x.org"]:
        assert groups(campaign := listed(bot, sheet, "Hi")) == ["ready", "no_match"]
    by_name = versions.draft(listed(bot, "Username\nt.me/ada_l", "Hi"))
    assert "Usernames change hands" in forecast.of(by_name).warnings[0]
    with pytest.raises(Refusal, match="The columns are: Pupil, Fee"):
        listed(bot, "Pupil,Fee\n007,5000000")
    with pytest.raises(Refusal, match="Line 3 starts another list"):
        listed(bot, "Email,Owed\na@x.org,5\nEmail,Refund\nb@x.org,6")
    with pytest.raises(Refusal, match="uses it"):
        attribute_changes.check_deletable(bot.attributes.get())
    named = listed(bot, "Pupil,Fee\n007,5", "Hi", column="Pupil", match="external_id")
    assert groups(named) == ["ready"]

    bot.attributes.update(has_typed_answers=True)
    for attempt in (lambda: start(campaign), lambda: listed(bot, "email\nada@x.org")):
        with pytest.raises(Refusal, match="anyone can type"):
            attempt()


def test_a_scheduled_list_goes_to_whoever_has_the_id_by_then(bot):
    for chat_id in (1, 2):
        bot.subscribers.filter(chat_id=chat_id).update(external_id=f"c{chat_id}")
    campaign = listed(bot, "external_id,amount\nc1,1\nc2,2")
    schedule, at = Schedule(campaign=campaign), clock.now() + timedelta(hours=1)
    schedules.save(schedule, Rule(UTC, at=at), OPERATOR)
    for rule in (Rule(UTC, cron="0 9 * * *"), Rule(UTC, at=at + timedelta(days=1))):
        with pytest.raises(Refusal, match="sent once"):
            schedules.save(Schedule(campaign=campaign), rule, OPERATOR)
    bot.subscribers.filter(chat_id=1).update(external_id=None)
    bot.subscribers.filter(chat_id=3).update(external_id="c1")

    Schedule.objects.update(next_start_at=clock.now())
    firing.fire(schedule.pk)
    bot.subscribers.filter(chat_id=2).update(external_id="another")

    assert outcomes(drained(Run.objects.get())) == {2: "skipped moved", 3: "sent"}
    assert texts(bot) == {3: "Pay 1"}


@pytest.mark.any_database
def test_a_list_is_used_once(bot):
    campaign = listed(bot, message="Hello")
    campaigns.publish(versions.draft(campaign), OPERATOR)
    with pytest.raises(Refusal, match="sent once"):
        direct.send(campaign, direct_batches.Order("key", 1), OPERATOR)
    run = start(campaign)
    copy = campaigns.duplicate(campaign, bot, OPERATOR)[0]
    from_template = templates.start_from(templates.keep(campaign, "Fees", OPERATOR), OPERATOR)

    assert runs.start_run(versions.draft(campaign), run.key, OPERATOR) == (run, False)
    for each, words in [(campaign, "has been sent"), (copy, "upload"), (from_template, "upload")]:
        with pytest.raises(Refusal, match=words):
            start(each)
    upload(campaign, "chat_id\n3")
    assert list(outcomes(start(campaign))) == [3]


def test_corrections_retries_and_recalls_keep_each_persons_own_row(bot):
    campaign = listed(bot, "chat_id,amount,note\n1,10,a\n2,20,")
    run = drained(start(campaign))
    run.deliveries.filter(chat_id=2).update(state="failed", reason="refused")
    upload(campaign, "chat_id,amount,note\n1,99,b\n2,99,b")
    set_text(campaign, "{{ data.note }}")
    with pytest.raises(Refusal, match="Line 3 .* data.note"):
        amendments.correct_from_draft(run, "first", OPERATOR)

    set_text(campaign, "Please pay {{ data.amount }}")
    drained(amendments.correct_from_draft(run, "second", OPERATOR)[0])
    runs.retry(fresh(run), OPERATOR)
    drained(run)

    assert texts(bot) == {1: "Please pay 10", 2: "Please pay 20"}
    hear(bot, 1, "How much?")
    lines = transcript.latest(conversation := Conversation.objects.get(), 5)[0]
    transcript.fill_in(conversation, lines, OPERATOR)
    assert [line.preview.html for line in lines if line.preview] == ["Please pay 10"]
    assert drained(amendments.recall(fresh(run), "third", OPERATOR)[0]).sent == 2


def test_an_approval_covers_that_very_file_and_outlives_an_erasure(bot):
    bot.requires_approval = True
    bot.save()
    writer, uploader, approver = (Actor(Route.ADMIN, make_staff("Manager")) for _ in range(3))
    campaign, sheet = make_campaign(bot, BILL), "chat_id,amount\n1,10\n2,20\n4,40"

    def approved(text):
        upload(campaign, text, uploader)
        request = approvals.request(campaign, writer)
        assert approvals.why_not_decide(request, uploader)
        approvals.decide(request, approver, True, "")

    approved("chat_id,amount\n1,11")
    upload(campaign, sheet, uploader)
    with pytest.raises(Refusal, match="requires approval"):
        start(campaign)
    approved(sheet)
    upload(campaign, sheet, uploader)  # the same again changes nothing
    add_people(bot, [4])
    for chat_id in (1, 4):
        person_erasure.erase(bot.subscribers.get(chat_id=chat_id), OPERATOR)

    assert [row.data for row in ListRow.objects.all()] == [{"chat_id": "2", "amount": "20"}]
    figures = checks.account_of(versions.draft(campaign)).figures
    assert {figure.group: figure.rows for figure in figures} == {"ready": 1, "erased": 2}
    assert list(outcomes(start(campaign))) == [2]
    assert upload(campaign, sheet).rows.count() == 1


def test_an_id_without_a_chat_is_erased_from_lists(bot):
    listed(bot, "external_id,amount\nc1,1\nc2,2")

    assert caller(bot)("DELETE ~/subscribers/-?external_id=c1").status_code == 204
    assert [row.key for row in ListRow.objects.all()] == ["c2"]


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("match", "theirs", "other"),
    [("external_id", "c1", "c9"), ("username", "@Anna", "@boris"), ("card", "K 1", "K 9")],
)
def test_an_old_sheet_brings_back_no_row_of_an_erased_person(bot, match, theirs, other):
    attributes.register(bot, ["card"])
    details = {"external_id": "c1", "username": "anna", "attributes": {"card": "k 1"}}
    bot.subscribers.filter(chat_id=1).update(**details)
    sheet, choices = f"who,amount\n{theirs},SECRET\n{other},9", {"column": "who", "match": match}
    listed(bot, sheet, **choices)
    person_erasure.erase(bot.subscribers.get(chat_id=1), OPERATOR)

    assert groups(listed(bot, sheet, **choices)) == ["no_match"]
    file, later = io.BytesIO(sheet.encode()), make_campaign(bot, BILL)
    unmatched = recipient_lists.upload(later, file, "fees.csv", Choices(), OPERATOR, True)
    recipient_lists.match_anew(unmatched, Choices(**choices), OPERATOR)
    assert {row.data["amount"] for row in ListRow.objects.all()} == {"9"}

    bot.subscribers.filter(chat_id=2).update(**details)  # it has passed to somebody else
    assert groups(listed(bot, sheet, **choices)) == ["ready", "no_match"]


@pytest.mark.any_database
def test_a_list_is_offered_only_one_time(bot, login):
    campaign, admin = listed(bot), login(make_staff())
    assert 'value="daily"' in admin.get(address(make_campaign(bot))).text

    page = admin.get(address(campaign)).text
    assert 'value="once"' in page and 'value="daily"' not in page
    once = Rule(UTC, at=clock.now() + timedelta(days=1))
    schedules.save(Schedule(campaign=campaign), once, OPERATOR)
    assert "Also send at" not in admin.get(address(campaign)).text


def test_rows_go_with_their_run_and_replaced_ones_at_once(bot, login):
    campaign = listed(bot, "chat_id,amount\n1,OLD")
    sent = upload(campaign, "chat_id,amount\n1,10\n9,90")
    Run.objects.filter(pk=start(campaign).pk).update(ended_at=clock.now())
    waiting = listed(bot)

    clean_up_after(days=1)
    assert ListRow.objects.count() == 4
    clean_up_after(days=181)

    assert not ListRow.objects.exists() and fresh(sent).totals == {"ready": 1, "no_match": 1}
    with pytest.raises(Refusal, match="cleaned up"):
        start(waiting)
    admin = login(make_staff())
    for page in (address(sent.run), address(campaign, "list_rows")):
        assert "Matches nobody" in admin.get(page).text
    admin.post(address(waiting, "remove_list"))
    assert versions.draft(fresh(waiting)).audience == {}


@pytest.mark.any_database
def test_quiet_hours_apply_and_nobody_is_held_out(bot):
    bot.quiet_from, bot.quiet_until = time(0), time(23, 59)
    bot.save()
    campaign = make_campaign(bot, BILL, control=50, goal_event="purchase")
    upload(campaign, "chat_id,amount\n1,1\n2,2\n3,3")

    with time_machine.travel(clock.now().replace(hour=6)):
        assert set(outcomes(start(campaign)).values()) == {"pending quiet_hours"}
    campaign.control = 50
    with pytest.raises(Refusal, match="cannot have a control group"):
        versions.draft(campaign)


@pytest.mark.any_database
def test_the_next_file_is_matched_like_the_last(bot):
    bot.subscribers.filter(chat_id=1).update(external_id="007")
    campaign = listed(bot, "Pupil,Amount\n007,5", column="Pupil", match="external_id")

    upload(campaign, "Amount,Username,Pupil\n6,@other,007")
    assert groups(campaign) == ["ready"]
    assert upload(campaign, "chat_id,Amount\n2,7").match == "chat_id"


@pytest.mark.any_database
def test_the_demos_list_shows_some_groups(bot):
    add_people(bot, range(4, 9))
    sample_list.add(bot)

    assert set(groups(bot.campaigns.get())) == {"ready", "lacks_value", "no_match"}


def test_a_list_in_local_time_reaches_each_at_their_own_hour(bot):
    campaign = listed(bot, "chat_id,amount\n1,10\n9,90")
    add_people(bot, [9], time_zone="Asia/Tokyo")  # after the upload
    at = (clock.now() + timedelta(days=2)).replace(hour=12, minute=0, second=0, microsecond=0)
    schedules.save(
        schedule := Schedule(campaign=campaign, local_time=True), Rule(UTC, at=at), OPERATOR
    )

    with time_machine.travel(in_tokyo := at - timedelta(hours=9), tick=False):
        firing.fire(schedule.pk)
        run = Run.objects.get()
        planning.work_on(run.pk)

    assert dict(run.deliveries.values_list("chat_id", "due_at")) == {9: in_tokyo, 1: at}


@pytest.mark.any_database
def test_external_ids_are_found_under_any_heading_unless_it_could_be_chance(bot):
    for chat_id, name in enumerate(["S-1", "S-2", "20"], 1):
        bot.subscribers.filter(chat_id=chat_id).update(external_id=name)

    def key(text):
        sheet = reading.read(io.BytesIO(text.encode()), "fees.csv", bot, Choices())
        return reading.key_of(sheet, bot, Choices())[:2]

    assert key("Fee,Pupil number\n20,S-1\n30,S-2\n40,S-9") == ("pupil_number", "external_id")
    assert key("Pupil,Fee\nAnn,20") == key("Pupil,Sibling\nS-1,S-2\nS-2,S-1") == ("", "")
