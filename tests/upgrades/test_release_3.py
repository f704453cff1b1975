"""An install that the third release wrote, opened by this code."""

from datetime import datetime

from django.utils import timezone

from broadcasts.composing import versions
from broadcasts.models import Campaign
from subscribers import clock
from subscribers.models import Bot
from tests.harness import api
from tests.upgrades import releases
from tests.upgrades.test_release_2 import as_far_as_known


def test_what_only_this_release_stored_opens_whole(
    throwaway_db, install, settings, tmp_path, monkeypatch
):
    old = releases.load(3, install, settings, tmp_path)
    offset = datetime.fromisoformat(old.written_at) - timezone.now()
    monkeypatch.setattr(clock, "now", lambda: timezone.now() + offset)

    tables = releases.migrate_and_compare()

    assert {"broadcasts_issue", "broadcasts_keyfingerprint"} <= tables.keys()
    call = api.caller(Bot.objects.get(), secret=old.secret)
    for path, then in old.api.items():
        assert as_far_as_known(call(f"GET {path}").json(), then) == then, path
    assert {str(c.pk): versions.draft(c).digest for c in Campaign.objects.all()} == old.digests
    changes = call("GET ~/subscribers?changed_since=1970-01-01T00:00:00Z").json()
    assert changes["erased"] == [old.erased]
