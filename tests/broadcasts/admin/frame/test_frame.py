"""What every page shares: its breadcrumbs, its words, its empty lists and its lists of zones."""

import re
from html import unescape

import pytest
from django.contrib.messages import ERROR, get_messages
from django_celery_beat.models import CrontabSchedule

from broadcasts.runtime.admin_urls import address
from subscribers import zones
from tests.harness.data import fresh, make_staff
from tests.harness.forms import words_on
from tests.harness.site_map import addresses, stock_pages
from tests.harness.tab import Tab

pytestmark = pytest.mark.any_database


def pages(client, paths):
    for path in paths:
        response = client.get(path)
        if response.status_code == 200 and b"<html" in getattr(response, "content", b""):
            yield path, response


@pytest.mark.slow
def test_breadcrumbs_use_the_sidebars_words(admin, furnish):
    rows, trails = furnish("Sample"), {}
    for path, page in pages(admin, [*(path for _, path in addresses(rows)), *stock_pages()]):
        crumbs = re.search(r'id="breadcrumbs">(.*?)</h1>', page.text, re.S)[1]
        trails[path] = trail = re.findall(r">([^<>]+)</", crumbs.strip())
        marked = re.findall(r'aria-current="page">.*?</span>([^<]+)', page.text, re.S)
        assert trail[1:2] == marked and trail, path
    assert trails[address(type(rows.run))] == ["Results", "Runs and reports"]
    assert ["Write and plan", "Campaigns", "Sample"] in trails.values()


@pytest.mark.slow
def test_a_manager_meets_none_of_celerys_words(login, furnish):
    paths = ["/admin/", *(path for _, path in addresses(furnish("Sample")))]
    found = dict(pages(login(make_staff("Manager")), paths))
    for path, page in found.items():
        assert not re.findall(r"(?i)celery|crontab|periodic|clocked|task result", page.text), path
    assert len(found) > 40


def test_a_search_with_no_match_says_so_on_every_list(admin, furnish):
    lists = {path for (_, name), path in addresses(furnish("Sample")) if name == "changelist"}
    searched = pages(admin, [f"{path}?q=zzz" for path in lists if "?" not in path])
    said = {path: words_on(page) for path, page in searched if 'name="q"' in page.text}
    assert len(said) > 6 and not [path for path in said if "Nothing matches." not in said[path]]


def test_zone_lists_offer_places_and_no_aliases():
    offered = {name for name, _label in zones.choices()}
    assert {"UTC", "Europe/Kyiv", "Europe/Amsterdam", "Asia/Kolkata"} <= offered
    assert not {"W-SU", "Europe/Kiev", "Asia/Calcutta", "US/Eastern", "Etc/GMT-3"} & offered


@pytest.mark.parametrize("alias", ["W-SU", "Etc/GMT-3"])
def test_a_stored_alias_opens_and_saves_unchanged(admin, furnish, alias):
    rows = furnish("Sample")
    crontab = rows.schedule.periodic_task.crontab
    rows.bot.subscribers.update(time_zone=alias)
    type(rows.bot).objects.update(time_zone=alias)
    CrontabSchedule.objects.update(timezone=alias)

    for row in (rows.subscriber, rows.bot, crontab, rows.schedule):
        tab = Tab(admin, address(row))
        assert [alias] in tab.fields.values() and tab.save().status_code == 302

    kept = fresh(rows.schedule).periodic_task.crontab.timezone
    assert {fresh(rows.subscriber).time_zone, fresh(rows.bot).time_zone, str(kept)} == {alias}
    assert alias not in admin.get(address(CrontabSchedule, "add")).text


@pytest.mark.slow
@pytest.mark.parametrize("role", ["Viewer", "Editor", "Sender", "Manager"])
def test_no_link_leads_to_a_refusal(login, furnish, role):
    client, rows = login(make_staff(role)), furnish("Sample")
    # A confirmation is reached by its link, if at all.
    own = [path for (_, name), path in addresses(rows) if name in ("change", "changelist")]
    links = {
        unescape(link): path
        for path, page in pages(client, ["/admin/", *(path.partition("?")[0] for path in own)])
        for link in re.findall(r'<a [^>]*href="(/admin/[^"]*)"', page.text)
    }
    refused = {}
    for link, path in links.items():
        answer = client.get(link, follow=True)
        errors = [str(m) for m in get_messages(answer.wsgi_request) if m.level == ERROR]
        # Delete is offered for what is in use, because its answer names what uses it.
        if answer.status_code != 200 or (errors and "/delete/" not in link):
            refused[link] = (path, answer.status_code, errors)
    assert len(links) > 15 and refused == {}
