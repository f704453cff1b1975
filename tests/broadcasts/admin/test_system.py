import pytest
from django.core.management import call_command
from django_celery_beat.models import CrontabSchedule, PeriodicTask

from broadcasts.admin.frame import navigation
from broadcasts.runtime.admin_urls import address


@pytest.mark.any_database
def test_its_lists_lie_under_set_up_and_give_rules_in_words(bot, admin):
    call_command("schedule", "--text=Hello", "--cron=30 9 L * *", "--time-zone=Europe/Berlin")
    call_command("schedule", "--text=Hello", "--at=2099-01-02T10:00Z")
    CrontabSchedule.objects.create(day_of_month="31", month_of_year="2")

    pages = {model: admin.get(address(model)).text for model in navigation.system_lists()}

    for page in pages.values():
        assert '<span class="is-group">Set-up</span>' in page and "Clocked times" in page
    for words in ("Every 2 seconds", "At 03:00 every day (UTC)", "last day", "Once, on"):
        assert words in pages[PeriodicTask]
    assert "never fires" in pages[CrontabSchedule]
    assert "3-3" not in pages[PeriodicTask] + admin.get(address(PeriodicTask, "add")).text
