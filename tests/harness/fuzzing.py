import subprocess
import sys

from broadcasts.models import ApiKey
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from tests.harness.data import make_campaign, send


def generated_requests(install, bot, *options):
    """Runs schemathesis against the web process. It fails on any server error."""
    key, secret = api_keys.create("Fuzz", [bot], list(api_keys.SCOPES), OPERATOR)
    ApiKey.objects.filter(pk=key.pk).update(requests_per_minute=1_000_000)
    known = {"bot": bot.username, "run_id": send(bot).pk, "campaign_id": make_campaign(bot).pk}
    lines = [f'"path.{name}" = {value!r}' for name, value in known.items()]
    (install.home / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{install.url}/api/v1/openapi.json",
        "--seed=1",
        "--checks=not_a_server_error",
        "--suppress-health-check=too_slow",  # or a busy machine would skip some routes
        "-H",
        f"Authorization: Bearer {secret}",
        *options,
    ]
    return subprocess.run(command, cwd=install.home, capture_output=True, text=True)
