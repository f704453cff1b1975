"""Whoever made a campaign before writers were stored still counts as its writer."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from broadcasts.composing import versions
from broadcasts.models import Approval, Campaign
from broadcasts.team import authors
from tests.broadcasts.team.test_authors import write
from tests.harness.approving import staff
from tests.harness.data import fresh
from tests.upgrades.test_data import old  # noqa: F401

pytestmark = pytest.mark.any_database


def test_an_upgrade_keeps_the_writers_that_were_implied(old):  # noqa: F811
    call_command("migrate", "subscribers", verbosity=0)
    call_command("migrate", "broadcasts", "0035", verbosity=0)
    loader = MigrationExecutor(connection).loader
    model = loader.project_state(list(loader.applied_migrations)).apps.get_model
    maker, bot = model("auth.User").objects.create(username="maker"), model("subscribers.Bot")
    own = {"bot": bot.objects.get(), "created_by": maker}
    written, blank = (
        model("broadcasts.Campaign").objects.create(name="News", text=text, **own)
        for text in ("Sale", "")
    )
    version = model("broadcasts.Version").objects.first()
    version.pk, version.campaign = None, written
    version.save()
    waiting = model("broadcasts.Approval").objects.create(version=version)

    call_command("migrate", verbosity=0)

    writer, written = (
        Approval.objects.get(pk=waiting.pk).writers.get(),
        Campaign.objects.get(pk=written.pk),
    )
    assert writer.pk == maker.pk and not Campaign.objects.get(pk=blank.pk).authors.exists()
    write(written, staff(None), "Sale!")
    assert writer.pk in authors.of(versions.draft(fresh(written)))
    write(written, staff(None), "Closed")
    assert writer.pk not in authors.of(versions.draft(fresh(written)))
