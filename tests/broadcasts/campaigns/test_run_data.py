"""A run's own data, which all its recipients share."""

from datetime import timedelta

import pytest

from broadcasts.campaigns import amendments
from broadcasts.composing import digests, versions
from broadcasts.maintenance import cleanup
from broadcasts.models import Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.api import caller, refusal
from tests.harness.by_hand import drained
from tests.harness.data import fresh, make_campaign, set_text, start

TEXT = "{{ first_name }}: {{ data.host }} is down"


def correct(run, text):
    set_text(run.campaign, text)
    return amendments.correct(run, versions.draft(fresh(run.campaign)), text[:20], OPERATOR)[0]


def test_a_run_and_its_correction_are_filled_with_its_data(bot, admin):
    campaign = make_campaign(bot, TEXT, example_data={"host": "an example"})
    run = drained(start(campaign, data={"host": "<db1>"}))
    assert bot.telegram.chat(1)[0]["text"] == "Bo: <db1> is down"
    assert not run.deliveries.exclude(text="").exists()  # a million copies would fill the disk
    page = admin.get(address(run)).text
    assert "&lt;db1&gt; is down" in page
    assert "example data" not in page

    with pytest.raises(Refusal, match=r"needs data\.port"):
        correct(run, "{{ data.port }}")
    with pytest.raises(Refusal, match="Telegram allows 4096"):
        correct(run, "x" * 4095 + "{{ data.host }}")
    drained(correct(run, "{{ data.host }} is up"))
    assert [m["text"] for m in bot.telegram.chat(1)] == ["<db1> is up"]


@pytest.mark.any_database
def test_send_takes_data_and_a_key_is_for_one_set_of_it(bot):
    call, campaign = caller(bot), make_campaign(bot, TEXT)
    send = f"POST /campaigns/{campaign.pk}/send"
    body = {"data": {"host": "db1"}}
    assert call(f"POST /campaigns/{campaign.pk}/check", body).json()["recipients"] == 3
    assert [call(send, body, "a").status_code for _ in range(2)] == [201, 200]
    assert Run.objects.get().data == {"host": "db1"}
    assert call(send, {"data": {"host": "db2"}}, "a").status_code == 409
    assert refusal(call(send, {"data": [1]}, "b")) == (422, "data")
    assert "data.host" in call(send, {"data": {"port": 1}}, "b").text

    long = call(send, {"data": {"host": "x" * 50_000}}, "long").json()["id"]
    assert Run.objects.get(pk=long).data["host"].endswith("x…")

    plain = make_campaign(bot)
    run_id = call(f"POST /campaigns/{plain.pk}/send", {"data": {}}, "c").json()["id"]
    assert Run.objects.get(pk=run_id).request_hash == digests.digest([plain.pk, ""])


def test_the_clean_up_blanks_it(bot, settings):
    settings.TELECAST_RETENTION_DAYS = 30
    run = drained(start(make_campaign(bot, TEXT), data={"host": "db1"}))
    Run.objects.update(ended_at=clock.now() - timedelta(days=31))
    cleanup.clean_up(lambda: False)
    assert Run.objects.filter(pk=run.pk, data__isnull=True).exists()
