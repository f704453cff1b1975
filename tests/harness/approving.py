"""Asks for approvals and gives them."""

import html

from django.test import Client

from broadcasts.campaigns import amendments
from broadcasts.models import (
    Campaign,
    Run,
)
from broadcasts.team import api_keys, approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.models import Bot, Route
from tests.harness.data import fresh, make_staff, set_text


def staff(role="Manager", **options):
    return Actor(Route.ADMIN, make_staff(role, **options))


def require_approval(bot):
    Bot.objects.filter(pk=bot.pk).update(requires_approval=True)
    return fresh(bot)


def approve(campaign):
    approval = approvals.request(fresh(campaign), staff("Editor"))
    approvals.decide(approval, staff(), True, "")
    return fresh(approval)


def rewrite(run, text, **fields):
    set_text(run.campaign, text)
    Campaign.objects.filter(pk=run.campaign_id).update(**fields)
    return Run.objects.get(pk=run.pk)


def correct(run, actor=OPERATOR, key="key"):
    return amendments.correct_from_draft(Run.objects.get(pk=run.pk), key, actor)[0]


def api(bot, maker, *scopes):
    secret = api_keys.create("Shop", [bot], list(scopes), maker)[1]
    return Client(headers={"Authorization": f"Bearer {secret}", "Idempotency-Key": "key"})


def post(client, path, body=""):
    return client.post(f"/api/v1{path}", body, content_type="application/json")


def read(client, page):
    return html.unescape(client.get(page).text)
