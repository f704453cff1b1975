import random
from collections import Counter
from datetime import timedelta

import pytest

from broadcasts.campaigns import amendments, follow_ups, runs
from broadcasts.composing import versions
from broadcasts.features.experiments import ab_tests, significance
from broadcasts.features.experiments.significance import Rate
from broadcasts.maintenance import cleanup, sweep
from broadcasts.models import AuditEntry, Run
from broadcasts.models.run_groups import RunGroup
from broadcasts.reporting import clicks, forecast, run_status
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import planning, timing
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import caller, refusal
from tests.harness.by_hand import Hand
from tests.harness.data import add_people, fresh, make_bot, settled, start, totals
from tests.harness.forms import words_on
from tests.harness.posts import as_far_as_it_goes, following, texts_in, tick, written

LINK = [{"label": "Shop", "value": "https://example.org/"}]


def with_arms(bot, arms="B", **test):
    return written(bot, "A", arms=following(*arms), test={"share": 50, "hours": 4, **test})


def by_clicks(bot, settings):
    settings.PUBLIC_URL = "https://telecast.example"
    arms, test = [{"text": "B", "buttons": LINK}], {"share": 50, "hours": 4, "by": "clicks"}
    return written(bot, "A", buttons=LINK, track_clicks=True, arms=arms, test=test)


def run_out_the_clock(hand, run):
    Run.objects.filter(pk=run.pk).update(test_ends_at=clock.now())
    sweep.sweep()
    return as_far_as_it_goes(hand, run)


def test_the_draw_is_even_whatever_the_ids_and_differs_between_runs(db):
    bot = make_bot(people=6000)
    add_people(bot, [-5])
    campaign, drawn = with_arms(bot, "BC", share=30), []
    for _ in range(2):
        run = start(campaign)
        planning.work_on(run.pk, seconds=60)
        drawn.append(dict(run.deliveries.values_list("chat_id", "arm")))

    # Each bound is over six standard deviations away.
    assert all(450 < Counter(drawn[0].values())[arm] < 750 for arm in (0, 1, 2))
    every_tenth = Counter(arm for chat_id, arm in drawn[0].items() if chat_id % 10 == 0)
    assert all(15 < every_tenth[arm] < 105 for arm in (0, 1, 2))
    assert sum(arm is not None and arm == drawn[1][chat] for chat, arm in drawn[0].items()) < 400
    assert drawn[0][-5] is None


@pytest.mark.any_database
def test_a_follow_up_copies_only_the_winner(bot):
    run = start(with_arms(bot, "BC"))
    runs.pick_winner(run, 1, OPERATOR)

    copy = follow_ups.create(fresh(run), RunGroup.MISSED, OPERATOR, copies=True)

    assert list(copy.parts.values_list("arm", "text")) == [(0, "B")]
    assert "test" not in versions.draft(copy).rules


def test_the_rest_wait_for_the_winner_and_nobody_gets_two_arms(worker):
    bot = make_bot(people=40)
    run = settled(start(with_arms(bot, hours=0.001)))

    assert (totals(run), run.winner, run.won_by) == ({"sent": 40}, 0, "default")
    assert set(bot.telegram.copies().values()) == {1}
    arms = dict(run.deliveries.values_list("chat_id", "arm"))
    assert bot.telegram.texts() == {chat_id: "AB"[arm or 0] for chat_id, arm in arms.items()}
    assert run.deliveries.filter(arm=None).earliest("at").at >= run.test_ends_at


@pytest.mark.parametrize(
    ("clicks_in_a", "winner", "words"), [(0, 1, "did better"), (99, 0, "be chance")]
)
def test_the_winner_must_beat_the_own_post_by_more_than_chance(
    db, settings, admin, clicks_in_a, winner, words
):
    bot = make_bot(people=90)
    hand, run = Hand(bot), start(by_clicks(bot, settings))
    sweep.sweep()
    assert fresh(run).test_ends_at is None  # the share has not been sent
    as_far_as_it_goes(hand, run)
    timing.reconsider_waiting(bot)
    held = run.deliveries.filter(arm=None).count()

    assert timedelta(hours=3.9) < run.test_ends_at - clock.now() <= timedelta(hours=4)
    assert run_status.of(run).label == "Waiting for the winner"
    page = words_on(admin.get(address(run)))
    assert f"{held} Waiting Waiting for the winner of the test" in page and "9000" not in page
    for state in ("open", "pending"):
        listed = admin.get(address(run.deliveries.model, run=run.pk, state=state)).text
        assert "Pending" not in listed and listed.count(">Waiting</option>") == 1
        assert f'value="{state}" selected' in listed
    for arm, most in ((0, clicks_in_a), (1, 99)):
        for delivery in run.deliveries.filter(arm=arm)[:most]:
            clicks.record(run.links.get(), delivery.subscriber_id)

    assert run_out_the_clock(hand, run).winner == winner
    rest = run.deliveries.filter(arm=None).values_list("chat_id", flat=True)
    assert [bot.telegram.texts()[chat_id] for chat_id in rest] == ["AB"[winner]] * held
    assert words in words_on(admin.get(address(run, "test")))

    figures = ab_tests.of(run).as_json()
    settings.TELECAST_RETENTION_DAYS = 10
    Run.objects.update(ended_at=clock.now() - timedelta(days=11))
    cleanup.clean_up(lambda: False)
    assert not run.deliveries.exists() and ab_tests.of(fresh(run)).as_json() == figures
    assert sum(arm["people"] for arm in figures["arms"]) == 90 - held


def test_an_early_pick_goes_to_all_who_were_never_tried_and_can_be_corrected(db):
    bot = make_bot(people=60, rate=5)
    bot.telegram.fail(status=502, deliver=True)
    hand, call, campaign = Hand(bot), caller(bot), with_arms(bot)
    run = start(campaign)
    for _ in range(3):
        tick(hand)
    early = bot.telegram.texts()

    path = f"POST /runs/{run.pk}/winner"
    assert call(path, {"arm": 2}).status_code == 422
    assert call(path, {"arm": 1}).json()["winner"] == 1
    assert call(f"GET /runs/{run.pk}/results").json()["test"]["won_by"] == "staff"
    assert (call(path, {"arm": 1}).status_code, call(path, {"arm": 0}).status_code) == (200, 422)
    runs.resend_unknown(run, OPERATOR, clock.now())
    as_far_as_it_goes(hand, run)

    assert 0 < len(early) < 25 and AuditEntry.objects.filter(action="winner").count() == 1
    for chat_id in range(1, 61):
        assert set(texts_in(bot, chat_id)) == {early.get(chat_id, "B")}

    campaign.parts.filter(arm=1).update(text="Better")
    version = versions.draft(fresh(campaign))
    correction = as_far_as_it_goes(hand, amendments.correct(run, version, "key", OPERATOR)[0])
    with_a = list(early.values()).count("A")
    assert totals(correction) == {"sent": 60 - with_a}
    assert Counter(bot.telegram.texts().values()) == Counter(A=with_a, Better=60 - with_a)


@pytest.mark.any_database
def test_the_confirmation_counts_those_who_wait_and_warns_of_a_small_test(db):
    bot = make_bot(people=2000, rate=30)
    small = forecast.of(versions.draft(with_arms(bot, share=20)))
    everyone = forecast.of(versions.draft(with_arms(bot, share=100)))

    assert (small.at_once, small.held) == (400, 1600) and small.duration > timedelta(hours=4)
    assert "about 200 people, and it takes 687" in small.warnings[0]
    assert (everyone.at_once, everyone.held, everyone.warnings) == (2000, 0, [])
    assert "If nobody has picked 4 h after" in small.warnings[1]


@pytest.mark.any_database
def test_the_confirmation_names_identical_variants_and_what_decides(bot, settings):
    settings.PUBLIC_URL = "https://telecast.example"
    arms = [{"text": text, "buttons": LINK} for text in "BA"]
    test = {"share": 50, "hours": 1.5, "by": "clicks"}
    options = {"track_clicks": True, "utm_campaign": "sale"}
    campaign = written(bot, "A", buttons=LINK, arms=arms, test=test, **options)

    twins, _size, winner, *_rest = forecast.of(versions.draft(campaign)).warnings

    assert "Variants A and C are identical" in twins
    assert "1.5 h after" in winner and "The most clicks will decide" in winner


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("draft", "field"),
    [
        ({"test": {"share": 10}}, "arms"),
        ({"arms": following(*"BCDE")}, "arms"),
        ({"arms": following("B"), "test": {"by": "clicks"}}, "test"),
        ({"arms": following("B"), "test": {"by": "answers"}}, "test"),
        ({"arms": following("B"), "test": {"by": "goal"}}, "test"),
        ({"arms": following("B"), "service": True}, "test"),
    ],
)
def test_a_test_that_could_not_be_judged_is_refused(bot, draft, field):
    assert refusal(caller(bot)("POST ~/campaigns", {"text": "A", **draft})) == (422, field)


def _simulated(seeded, true_rates, people, tests=2000):
    def draw(rate):
        return Rate(sum(seeded.random() < rate for _ in range(people)), people)

    return [[draw(rate) for rate in true_rates] for _ in range(tests)]


@pytest.mark.any_database
@pytest.mark.parametrize("arms", [2, 3, 4])
def test_equal_arms_are_called_different_in_one_test_of_twenty(arms):
    tests = _simulated(random.Random(arms), [0.1] * arms, 300)

    different = sum(any(significance.verdict(rates)) for rates in tests) / len(tests)
    covered = sum(rates[0].interval[0] < 0.1 < rates[0].interval[1] for rates in tests) / len(tests)

    assert 0.035 < different < 0.065 and 0.935 < covered < 0.97


@pytest.mark.any_database
def test_a_test_of_the_advised_size_finds_the_better_arm_four_times_in_five():
    tests = _simulated(
        random.Random(1), [0.1, 0.15], significance.people_needed(2, 0.1, 0.15), 1000
    )

    assert 760 < sum(significance.verdict(rates).winner for rates in tests) < 840
