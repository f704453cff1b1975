from urllib.parse import parse_qsl, urlsplit

import pytest

from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from tests.harness.api_examples import examples
from tests.harness.data import make_campaign
from tests.harness.files import photo

pytestmark = pytest.mark.any_database
# One of each kind: a body, an optional body, a file, and filters.
TRIED = [
    "POST /bots/{bot}/broadcasts",
    "POST /campaigns/{campaign_id}/send",
    "POST /campaigns/{campaign_id}/files",
    "GET /bots/{bot}/subscribers",
]


def test_the_page_sends_the_examples_that_are_tested(bot, open_as):
    secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), OPERATOR)[1]
    given = {"bot": bot.username, "campaign_id": make_campaign(bot).pk}
    page, by_name = open_as(None), {str(example): example for example in examples()}
    page.goto("/api/v1/docs")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux input").fill(secret)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .btn-done").click()

    for example in map(by_name.get, TRIED):
        block = page.locator(f".opblock[id$='-{example.operation_id}']")
        block.locator(".opblock-summary-control").click()
        block.locator(".try-out__btn").click()
        for name, value in (given | {"Idempotency-Key": example.operation_id}).items():
            if (box := block.locator(f"tr[data-param-name='{name}'] input")).count():
                box.fill(str(value))
        if example.takes_file:
            file = {"name": "a.png", "mimeType": "image/png", "buffer": photo()}
            block.locator("[data-property-name=file] input[type=file]").set_input_files(file)
        with page.expect_response("**/api/v1/**") as sent:
            block.locator("button.execute").click()

        answer = sent.value
        assert answer.ok, answer.text()
        assert dict(parse_qsl(urlsplit(answer.url).query)) == example.query
        assert example.takes_file or answer.request.post_data_json == example.body
        block.locator(".opblock-summary-control").click()  # each open one slows the page
