"""A schedule that needs a new text sends each slot's issue once, and nothing else."""

from itertools import islice

import pytest
from django_celery_beat.models import CrontabSchedule

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.features.newsletters import reminders, slots
from broadcasts.maintenance import restored_backups
from broadcasts.models import AuditEntry, Campaign, Issue, Reply, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, moves, outlook, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR, Actor, MissingRight
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from tests.harness.api import caller
from tests.harness.calendars import BERLIN, berlin, history, short
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, start
from tests.harness.forms import words_on
from tests.harness.tab import Tab

FIRST, SECOND, THIRD = (berlin(f"2031-03-{day:02} 09:00") for day in (3, 10, 17))


@pytest.fixture
def weekly(plan):
    return plan(cron="0 9 * * 1", options={"needs_new_text": True})


def write(schedule, due, text, publish=True, **fields):
    campaign = slots.write(schedule, due, OPERATOR)[0].campaign
    campaign.parts.update(text=text)
    type(campaign).objects.filter(pk=campaign.pk).update(**fields)
    if publish:
        campaigns.publish(versions.draft(fresh(campaign)), OPERATOR)
    return campaign


def sent():
    return [run.version.message["variants"][""]["text"] for run in Run.objects.order_by("pk")]


def places():
    return [short(issue.due_at) for issue in Issue.objects.order_by("pk")]


@pytest.mark.any_database
def test_each_slot_sends_its_own_issue_or_is_skipped(weekly, wake):
    write(weekly, THIRD, "Third")
    write(weekly, FIRST, "First").parts.update(text="A later edit")
    write(weekly, berlin("2031-03-24 09:00"), "Unfinished", publish=False)

    for due in (FIRST, SECOND, THIRD, "2031-03-24 09:00"):
        wake(weekly, due)

    assert sent() == ["First", "Third"]
    assert [line.split()[-1] for line in history(weekly)] == ["started", "unwritten"] * 2


def test_an_issue_goes_once_whatever_else_sends_it(weekly, wake, plan):
    issue = write(weekly, FIRST, "First")
    with pytest.raises(Refusal, match="goes out at its slot"):
        plan(campaign=issue, at=SECOND)
    run = start(issue)

    wake(weekly, FIRST)

    assert sent() == ["First"] and weekly.occurrences.get().run == run


@pytest.mark.any_database
def test_an_issue_is_sent_early_from_its_page_but_not_after_its_slot(weekly, wake, admin):
    early, late = write(weekly, SECOND, "Early"), write(weekly, FIRST, "Late")
    assert "Send now…" in words_on(admin.get(address(early)))

    def confirmation(issue):
        asked = Tab(admin, address(issue)).save(_then="send").url
        shown = admin.get(asked)
        assert "It goes now, and not on" in words_on(shown)
        return asked, {field.name: field.value() or "" for field in shown.context["form"]}

    admin.post(*confirmation(early))
    left_open = confirmation(late)
    wake(weekly, FIRST)

    assert "Read it again" in words_on(admin.post(*left_open))
    page = words_on(admin.get(address(early)))
    assert "Send now…" not in page and "Save and schedule…" not in page
    wake(weekly, SECOND)
    assert sent() == ["Early", "Late"]


def test_in_local_time_an_issue_starts_for_its_own_audience(bot, plan, wake):
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Tokyo")
    pattern = make_campaign(bot)
    pattern.tags.add(bot.tags.create(name="nobody"))
    options = {"needs_new_text": True, "local_time": True}
    schedule = plan(campaign=pattern, cron="0 9 * * 1", options=options)
    issue = write(schedule, FIRST, "For everyone", publish=False)
    issue.tags.clear()
    campaigns.publish(versions.draft(issue), OPERATOR)

    assert short(outlook.in_use(pattern, clock.now())[0].first.starts_at) == "03-03 01:00"
    wake(schedule, "2031-03-03 01:00")
    assert sent() == ["For everyone"]


def test_an_old_text_is_refused(weekly, wake):
    write(weekly, FIRST, "Same")
    with pytest.raises(Refusal, match="needs a new text"):
        write(weekly, SECOND, "Same")
    wake(weekly, FIRST)
    with pytest.raises(Refusal, match="needs a new text"):
        write(weekly, THIRD, "Same")


def test_an_issue_needs_approval_and_rights_of_its_own(weekly, wake):
    issue = write(weekly, FIRST, "First", urgent=True)
    sender, editor = (Actor.of_user(Route.ADMIN, make_staff(role)) for role in ("Sender", "Editor"))
    with pytest.raises(MissingRight):
        moves.move(weekly, FIRST, berlin("2031-03-02 09:00"), sender)
    with pytest.raises(MissingRight):
        slots.take_out(issue, editor)
    with pytest.raises(Refusal, match="take it out"):
        campaigns.set_archived(issue, True, editor)
    Bot.objects.update(requires_approval=True)

    assert "approved" in outlook.in_use(fresh(weekly.campaign), clock.now())[0].first.obstacle
    wake(weekly, FIRST)
    assert history(weekly) == ["03-03 09:00 refused"]


@pytest.mark.any_database
def test_an_issue_follows_its_slot(weekly, wake):
    write(weekly, FIRST, "Moved")
    write(weekly, SECOND, "Skipped")
    write(weekly, THIRD, "Skipped, and put back")
    moves.move(weekly, FIRST, berlin("2031-03-04 18:00"), OPERATOR)
    for due in (SECOND, THIRD):
        schedules.skip(weekly, due, OPERATOR)
    schedules.unskip(weekly, THIRD, OPERATOR)

    wake(weekly, FIRST)
    assert sent() == []
    for due in ("2031-03-04 18:00", SECOND, THIRD):
        wake(weekly, due)
    assert sent() == ["Moved", "Skipped, and put back"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"cron": "0 17 * * 1"}, ["03-03 17:00", "03-10 17:00", "03-17 17:00"]),
        ({"cron": "0 9 * * 5"}, ["03-07 09:00", "03-14 09:00"]),  # without the skipped one
        ({"cron": "0 9 * * *"}, ["03-03 09:00", "03-10 09:00", "03-17 09:00"]),
        ({"cron": "0 9 * * 1", "end": FIRST}, ["03-03 09:00"]),
    ],
)
def test_issues_follow_the_rule_as_previewed(weekly, rule, expected):
    for due in (FIRST, SECOND, THIRD):
        write(weekly, due, str(due))
    schedules.skip(weekly, THIRD, OPERATOR)
    rule = Rule(BERLIN, **rule)
    preview = outlook.of_edit(fresh(weekly), rule, weekly.campaign.published, clock.now())
    previewed = [short(entry.due_at) for entry in islice(preview.entries(), 30) if entry.issue]

    schedules.save(fresh(weekly), rule, OPERATOR)

    assert places() == previewed == expected


def test_issues_follow_an_edit_in_beats_tables_and_outlive_the_schedule(weekly):
    issue = write(weekly, FIRST, "First")
    CrontabSchedule.objects.filter(pk=weekly.periodic_task.crontab_id).update(hour="18")
    firing.fire(weekly.pk)
    assert places() == ["03-03 18:00"]

    schedules.delete(fresh(weekly), OPERATOR)

    assert places() == [] and fresh(issue).first_part.text == "First"
    assert AuditEntry.objects.filter(detail__startswith="Taken out of its slot").count() == 1


@pytest.mark.any_database
def test_a_restored_backup_sends_no_issue_whose_slot_has_passed(weekly, move_to, wake):
    write(weekly, FIRST, "Perhaps sent")
    write(weekly, SECOND, "Second")
    move_to(berlin("2031-03-03 09:10"))
    restored_backups.make_safe()
    schedules.save(fresh(weekly), Rule(BERLIN, cron="0 10 * * 1"), OPERATOR)

    for due in ("2031-03-03 10:00", "2031-03-10 10:00"):
        wake(weekly, due)

    assert sent() == ["Second"]


def test_those_who_may_write_are_reminded_once_of_a_near_empty_slot(bot, weekly, move_to, wake):
    staff = [make_staff("Editor"), make_staff("Viewer"), make_staff("Editor", bots=[make_bot()])]
    for chat_id, user in enumerate(staff, 71):
        bot.staff_chats.create(user=user, chat_id=chat_id)
    write(weekly, SECOND, "Second")

    def reminded():
        for _sweep in range(2):
            reminders.send_due(clock.now())
        return list(Reply.objects.values_list("chat_id", flat=True))

    assert reminded() == [71]
    wake(weekly, FIRST)
    move_to(berlin("2031-03-09 09:00"))
    assert reminded() == [71]
    wake(weekly, SECOND)
    assert reminded() == [71]
    move_to(berlin("2031-03-14 09:00"))
    assert reminded() == [71, 71]


@pytest.mark.any_database
def test_an_editor_writes_an_issue_from_the_schedules_page(weekly, login, wake):
    client = login(make_staff("Editor"))
    assert words_on(client.get(address(weekly))).count("Empty Write this issue") == 5
    assert "has no issue ready for 3 Mar 2031" in words_on(client.get("/admin/"))

    button = address(weekly, "write_issue", due=SECOND.isoformat())
    first, again = (client.post(button).url for _click in range(2))

    assert first == again == address(issue := Issue.objects.get().campaign)
    assert "News, 10 Mar 2031 Draft" in words_on(client.get(address(weekly)))
    client.post(address(issue, "take_out"))
    assert places() == []


@pytest.mark.any_database
def test_a_program_fills_a_slot(bot, plan, wake):
    call, schedule = caller(bot), plan(cron="0 9 * * 1")
    path, at = f"/schedules/{schedule.pk}", {"at": FIRST.isoformat()}
    assert call(f"POST {path}/issues", at).status_code == 422
    assert call(f"PATCH {path}", {"needs_new_text": True}).json()["needs_new_text"]
    assert call(f"POST {path}/issues", {"at": "2031-03-04T09:00:00Z"}).status_code == 422
    once = at | {"needs_new_text": True}
    assert "repeating" in call(f"POST /campaigns/{make_campaign(bot).pk}/schedules", once).text

    made, again = (call(f"POST {path}/issues", at) for _time in range(2))
    issue = f"/campaigns/{made.json()['id']}"
    call(f"PATCH {issue}", {"text": "First"})
    call(f"POST {issue}/publish")

    assert (made.status_code, again.status_code) == (201, 200)
    listed = call(f"GET {path}/slots?limit=2").json()["items"]
    assert [slot["state"] for slot in listed] == ["ready", "empty"]
    wake(Schedule.objects.get(), FIRST)
    assert sent() == ["First"]


@pytest.mark.any_database
def test_slots_show_on_the_calendar_the_home_page_and_the_list(bot, weekly, login, wake):
    gone, ready = write(weekly, FIRST, "First words"), write(weekly, SECOND, "Second words")
    wake(weekly, FIRST)
    client = login(make_staff())

    def entry(due):
        page = address(Schedule, "entry", schedule=weekly.pk, due=due.isoformat())
        return words_on(client.get(page))

    month = words_on(client.get(address(Schedule, "calendar")))
    assert "First words" in month and "Second words" in month and "Hello" not in month
    assert "Empty" in month
    assert "Second words" in entry(SECOND)
    assert "Write this issue" in entry(THIRD) and "Hello" not in entry(THIRD)
    assert words_on(client.get("/admin/")).count("Empty Write this issue") == 2
    listed = words_on(client.get(address(Campaign, state="scheduled")))
    assert ready.name in listed and gone.name not in listed
    items = caller(bot)("GET ~/calendar?since=2031-03-01T00:00:00Z").json()["items"]
    assert [item["campaign_id"] for item in items[:2]] == [gone.pk, ready.pk]
    assert [bool(item["problem"]) for item in items[1:3]] == [False, True]


@pytest.mark.any_database
def test_an_old_text_is_pointed_out_before_the_button(weekly, login):
    client, issue = login(make_staff()), slots.write(weekly, FIRST, OPERATOR)[0].campaign
    shown = words_on(client.get(address(issue, "publish")))
    assert "still that of the pattern" in shown and "Schedule it" in shown

    write(weekly, SECOND, "Twice")
    issue.parts.update(text="Twice")
    shown = words_on(client.get(address(issue, "publish")))
    assert "Each issue needs a new text" in shown and "Schedule it" not in shown

    scheduled = client.get(address(Campaign, state="scheduled")).context["cl"].result_list
    (pattern,) = client.get(address(Campaign, state="pattern")).context["cl"].result_list
    assert len(scheduled) == 1 and (pattern, pattern.date) == (weekly.campaign, None)
