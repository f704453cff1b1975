import re
from datetime import timedelta
from importlib import import_module
from urllib.parse import unquote

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db.migrations.loader import MigrationLoader
from django.test import override_settings

from broadcasts.composing import data_truncation, versions
from broadcasts.composing.message import Message
from broadcasts.features.feeds import actions, feed_reader
from broadcasts.maintenance import cleanup, restored_backups
from broadcasts.models import Approval, Campaign, Feed, FeedItem, Run, Schedule, StaffChat
from broadcasts.runtime import queues
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from tests.harness.api import caller, refusal
from tests.harness.by_hand import Hand, drained
from tests.harness.data import fresh, make_campaign, make_staff, settled
from tests.harness.feeds import DIGEST, YEARLY, make_due, occur, post, titles
from tests.harness.forms import campaign_form, confirmed
from tests.harness.posts import as_far_as_it_goes, following, texts_in, written
from tests.harness.processes import wait_for
from tests.harness.tab import Tab

SINGLE, EVERYONE = "{{ data.item.title }}", {"share": 100, "hours": 1}


def test_a_worker_sends_a_digest_in_each_language_and_reads_on_the_slow_queue(
    install, bot, blog, plan
):
    campaign = make_campaign(bot, DIGEST)
    campaign.first_part.translations.create(language="de", text="Neu:\n" + DIGEST)
    bot.subscribers.filter(chat_id=2).update(language="de")
    schedule = plan(campaign=campaign)
    blog.posts += [post(5), post(6, title="A & B {{ first_name }}")]
    install.worker(TELECAST_ALLOWED_NETWORKS="127.0.0.1")
    make_due(schedule)
    settled(wait_for(Run.objects.first, 120))
    digest = "Post 5\nA & B {{ first_name }}"
    assert bot.telegram.texts() == {1: digest, 2: f"Neu:\n{digest}", 3: digest}
    assert queues.ROUTES[queues.READ_FEED] == "slow"


def test_an_item_goes_whole_as_an_article(bot, blog, plan, admin):
    text = "<h1>{{ data.item.title }}</h1>{{ data.item.content | formatted }}"
    schedule = plan(campaign=written(bot, text, article=True))
    body = '<h2>Prices</h2><table><tr><td>5</td></tr></table><img src="/a.png"><script>x</script>'
    blog.posts.append(post(5, description=body))

    assert occur(schedule) == titles(5)
    run = as_far_as_it_goes(Hand(bot), Run.objects.get())

    (message,) = bot.telegram.chat(1)
    assert message["html"] == (
        "<h1>Post 5</h1><h2>Prices</h2><table><tr><td>5</td></tr></table>"
        '<img src="https://blog.example.org/a.png"/>'
    )
    assert "<h2>Prices</h2>" in admin.get(address(run)).text


@pytest.mark.parametrize("article", [False, True])
def test_clicks_on_the_links_of_items_are_counted(bot, blog, plan, client, settings, article):
    settings.PUBLIC_URL = "https://telecast.example.org"
    text = "{{ data.item.content | formatted }}" if article else DIGEST
    campaign = written(bot, text, article=article)
    campaign.first_part.buttons.create(label="Site", value="{{ data.feed.link }}")
    campaign.track_clicks, campaign.utm_campaign = True, "news"
    campaign.save()
    with override_settings(PUBLIC_URL="http://localhost"), pytest.raises(Refusal, match="public"):
        versions.draft(campaign)
    schedule = plan(campaign=campaign)
    blog.posts.append(post(5, description='<p>See <a href="/inner?a=1&amp;b=2">this</a></p>'))
    occur(schedule)
    run = as_far_as_it_goes(Hand(bot), Run.objects.get())

    (message,) = bot.telegram.chat(1)
    (detour,) = re.findall('href="https://telecast.example.org(.*?)"', message["html"])
    target = client.get(detour)["Location"]
    path = "inner?a=1&b=2&" if article else "posts/5?"
    assert target.startswith(f"https://blog.example.org/{path}utm_campaign=news")
    assert run.links.get(clicks__count=1).address == target
    assert run.links.count() == 2 and "/go/" in message["buttons"][0][0]["url"]


@pytest.mark.any_database
def test_items_wait_if_their_counted_links_have_no_room(bot, blog, plan, settings):
    settings.PUBLIC_URL = "https://telecast.example.org/" + "long/" * 80
    schedule = plan(campaign=make_campaign(bot, DIGEST, track_clicks=True))
    blog.posts += [post(n) for n in range(5, 30)]

    occur(schedule)
    run = as_far_as_it_goes(Hand(bot), Run.objects.get())

    (message,) = bot.telegram.chat(1)
    taken = run.feed_items.count()
    assert 10 < taken < 25 and message["html"].count("/go/") == taken
    assert FeedItem.objects.filter(state="waiting").count() == 25 - taken


@pytest.mark.any_database
def test_a_digest_is_named_and_confirmed_as_its_readers_will_see_it(bot, blog, admin):
    blog.posts = [post(1)]
    when = {"when": "later", "kind": "daily", "time": "09:00", "feed_address": blog.url}
    asked = Tab(admin, address(Campaign, "add")).save(text=f"Today{DIGEST}", _send="", **when)

    assert ">Post 1</a>" in admin.get(asked.url).text
    assert Campaign.objects.get().name == "Today" and not Feed.objects.exists()


@pytest.mark.any_database
def test_each_item_goes_once_through_failures_and_by_either_schedule(blog, plan, admin):
    morning = plan()
    evening = plan(campaign=morning.campaign, cron="0 18 1 7 *")
    assert occur(morning) == "empty"
    assert blog.answers == [200, 304]
    assert "attention" not in admin.get("/admin/").text

    blog.posts.append(post(5))
    blog.status = 503
    assert occur(morning) == "unread"
    assert "status 503" in admin.get("/admin/").text
    blog.status = 200
    assert [occur(evening), occur(morning)] == [titles(5), "empty"]
    assert "status 503" not in admin.get("/admin/").text


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (SINGLE, [1] * 5),
        (DIGEST.replace("data.items", "data.items limit: 2"), [2, 2, 1]),
        (DIGEST.replace("</a>", "</a> {{ item.summary }} {{ item.summary }}"), [2, 2, 1]),
    ],
)
def test_what_a_message_has_no_room_for_is_kept_for_next_time(blog, plan, text, sizes):
    schedule = plan(text)
    blog.posts += [post(n, description=f"{n}" * 900) for n in range(5, 10)]
    sent = [occur(schedule) for _size in sizes]
    assert [len(batch) for batch in sent] == sizes
    assert [title for batch in sent for title in batch] == titles(5, 6, 7, 8, 9)
    assert occur(schedule) == "empty"


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("draft", "count"),
    [
        ({"parts": following(DIGEST)}, 3),
        ({"text": DIGEST, "arms": following(SINGLE), "test": EVERYONE}, 1),
        ({"text": DIGEST, "translations": {"de": SINGLE}}, 1),
    ],
)
def test_it_takes_no_more_items_than_every_arm_and_language_shows(bot, blog, plan, draft, count):
    schedule = plan(campaign=written(bot, **{"text": SINGLE} | draft))
    blog.posts += [post(5), post(6), post(7)]

    assert occur(schedule) == titles(5, 6, 7)[:count]
    as_far_as_it_goes(Hand(bot), Run.objects.get())
    rest = ["Post 5\nPost 6\nPost 7"] if "parts" in draft else []
    assert [texts_in(bot, chat_id) for chat_id in (1, 2, 3)] == [["Post 5", *rest]] * 3


@pytest.mark.any_database
def test_an_item_that_cannot_be_sent_holds_up_no_other(blog, plan):
    schedule = plan(most_runs=2)
    blog.posts += [post(5), post(6)]
    feed_reader.refresh(schedule.feed)
    bad, unlinked = FeedItem.objects.filter(state="waiting").order_by("pk")
    FeedItem.objects.filter(pk=bad.pk).update(data=bad.data | {"title": ""})
    FeedItem.objects.filter(pk=unlinked.pk).update(data=unlinked.data | {"link": ""})
    assert [occur(schedule), occur(schedule)] == [titles(6), "refused"]

    actions.decide(schedule.feed, [], [bad.pk], OPERATOR)
    blog.posts.append(post(7))
    assert occur(schedule) == titles(7)
    assert fresh(schedule).next_due_at is None  # only runs count towards its number


@pytest.mark.any_database
def test_a_single_post_shows_its_picture(bot, blog, plan, admin):
    picture = "https://blog.example.org/5.jpg"
    schedule = plan(campaign=written(bot, SINGLE, item_picture=True, parts=following("More")))
    blog.posts += [post(5, image=picture), post(6)]
    feed_reader.refresh(schedule.feed)
    assert f'href="{picture}"' in admin.get(address(schedule, "feed")).text

    def pictures():
        sent = bot.telegram.chat(1)
        return [each.get("link_preview_options", {}).get("url") for each in sent]

    for _post in range(2):
        occur(schedule)
        as_far_as_it_goes(Hand(bot), Run.objects.latest("pk"))
    assert pictures() == [picture, None, None, None]

    message = Message.of(fresh(schedule.campaign).published)
    assert message.kind.picture_in(
        data_truncation.only_read(message, Run.objects.earliest("pk").data)
    )


def test_items_that_were_stored_without_a_picture_can_be_sent(blog, plan):
    schedule = plan("{{ data.item.title }} {{ data.item.image }}")
    blog.posts.append(post(5))
    feed_reader.refresh(schedule.feed)
    stored = FeedItem.objects.get(state="waiting")
    del stored.data["image"]
    stored.save()
    Feed.objects.update(newest=[stored.data])

    (name,) = (name for _app, name in MigrationLoader(None).disk_migrations if "_pictures" in name)
    import_module(f"broadcasts.migrations.{name}").give_items_the_field(apps, None)
    assert Feed.objects.get().newest[0]["image"] == ""
    blog.status = 503
    assert occur(schedule) == titles(5)


def test_after_a_move_staff_choose_what_is_new(bot, blog, plan, admin):
    schedule, call = plan(), caller(bot)
    blog.posts = [post(n, "new.example.org", pubDate="2026-03-03T09:00Z") for n in range(6)]
    assert occur(schedule) == "empty"
    assert "look new" in admin.get("/admin/").text

    ids = [item["id"] for item in call(f"GET /schedules/{schedule.pk}/feed/items").json()["items"]]
    form = {"shown": " ".join(map(str, ids)), "send": ids[-1]}
    admin.post(address(schedule, "decide_items"), form)
    assert occur(schedule) == titles(5)
    again = call(f"POST /schedules/{schedule.pk}/feed/decide", {"send": ids}).json()
    assert (again["waiting"], again["held"]) == (0, 0)


def test_the_approver_is_told_and_a_new_address_voids_the_approval(bot, blog, plan, admin):
    Bot.objects.update(requires_approval=True)
    schedule = plan()
    blog.posts.append(post(5))
    assert occur(schedule) == "refused"

    def approve(approver):
        asked = approvals.request(fresh(schedule.campaign), OPERATOR)
        assert fresh(schedule).feed.address in admin.get(address(asked)).text
        approvals.decide(asked, approver, True, "")

    first, second = (Actor(Route.ADMIN, make_staff()) for _each in range(2))
    approve(first)
    assert occur(schedule) == titles(5)

    form = YEARLY | {"kind": "cron", "zone": "UTC", "lateness_minutes": 60}
    admin.force_login(first.user)
    admin.post(address(schedule), form | {"feed_address": blog.url})
    assert Approval.objects.get().state == "approved"
    onward = admin.post(address(schedule), form | {"feed_address": blog.url + "2"})
    assert blog.url not in unquote(onward.url), "a proxy would log its secret"
    confirmed(admin, onward)
    assert Approval.objects.get().state == "void"
    blog.posts.append(post(6))
    assert occur(schedule) == "refused"
    with pytest.raises(Refusal, match="someone else"):
        approve(first)
    approve(second)
    assert occur(schedule) == titles(6)


@pytest.mark.any_database
def test_a_bad_address_or_field_is_refused_and_stores_nothing(bot, blog):
    call, campaign = caller(bot), make_campaign(bot, "{{ data.item.titel }}")
    add = f"POST /campaigns/{campaign.pk}/schedules"
    assert "data.item.titel" in call(add, YEARLY | {"feed": blog.url}).text
    blog.status = 404
    assert refusal(call(add, YEARLY | {"feed": blog.url})) == (422, "feed")
    assert not Feed.objects.exists()


@pytest.mark.any_database
def test_previews_use_the_real_feed(bot, blog, plan, admin):
    campaign = make_campaign(bot, DIGEST)
    blog.posts.append(post(5, title="<img src=x onerror=alert(1)> & more"))
    form = {"campaign": campaign.pk, "feed_address": blog.url}
    assert ">Post 4</a>" in admin.post(address(Schedule, "feed_preview"), form).text
    assert not Feed.objects.exists()
    typed = campaign_form(DIGEST, when="later", feed_address=f" {blog.url}")
    beside = admin.post(address(Campaign, "preview", bot=bot.pk), typed).text
    assert ">Post 4</a>" in beside and "Example data" not in beside and len(blog.answers) == 1

    schedule = plan(campaign=campaign)
    for page in (address(schedule, "feed"), address(campaign, "publish")):
        text = admin.get(page).text
        assert ">Post 4</a>" in text
        assert "<img src=x" not in text

    StaffChat.objects.create(user=User.objects.get(), bot=bot, chat_id=77)
    admin.post(address(campaign), campaign_form("{{ data.item.link }}", _test=""))
    assert bot.telegram.texts() == {77: "https://blog.example.org/posts/5"}


@pytest.mark.any_database
def test_the_command_takes_a_feed(bot, blog):
    call_command("schedule", "--text", DIGEST, "--cron", "0 9 * * *", "--feed", blog.url)
    assert Schedule.objects.get().feed.address == blog.url


def test_a_restore_leaves_no_backlog_and_the_clean_up_no_words(blog, plan, settings):
    schedule = plan(SINGLE)
    blog.posts += [post(5), post(6)]
    assert occur(schedule) == titles(5)
    blog.posts.append(post(7))  # which may have been sent since the backup
    restored_backups.make_safe()
    assert occur(schedule) == "empty"
    blog.posts += [post(8), post(9)]
    assert occur(schedule) == titles(8)
    drained(Run.objects.latest("pk"))

    long_ago = clock.now() - timedelta(days=settings.TELECAST_RETENTION_DAYS + 1)
    FeedItem.objects.update(found_at=long_ago)
    Feed.objects.update(read_at=long_ago)
    cleanup.clean_up(lambda: False)
    assert not FeedItem.objects.filter(data__isnull=False).exists()
    assert Feed.objects.get().newest == []
    assert occur(schedule) == "empty"
