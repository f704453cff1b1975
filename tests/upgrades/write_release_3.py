"""Writes release-3-BACKEND.tar.gz with the third release's own code and test harness.

git worktree add ../release-3 15d36f7 && cd ../release-3
TEST_BACKEND=sqlite PYTHONPATH=. python PATH/TO/write_release_3.py    # and TEST_BACKEND=postgres

It holds the demo's bot, with what the earlier releases lacked, such as templates and a newsletter.
"""

import io
import json
import os
import tarfile
from pathlib import Path

import django

KEYS = {"TELECAST_SIGNING_KEY": "sample-signing-key", "TELECAST_ENCRYPTION_KEYS": "sample-key"}
os.environ.update(KEYS, DJANGO_SETTINGS_MODULE="tests.settings")
django.setup()

from django.conf import settings
from django.core.management import call_command

from broadcasts.composing import versions
from broadcasts.demo import sample_data
from broadcasts.maintenance import person_erasure
from broadcasts.models import Campaign, Schedule
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness import api, dumps


def facts_of(bot):
    secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), OPERATOR)[1]
    call = api.caller(bot, secret=secret)
    erased = bot.subscribers.filter(chat_type="private").last()
    person_erasure.erase(erased, OPERATOR)
    paths = [f"/campaigns/{pk}" for pk in Campaign.objects.values_list("pk", flat=True)]
    paths += [f"/schedules/{pk}" for pk in Schedule.objects.values_list("pk", flat=True)]
    responses = {path: call(f"GET {path}") for path in paths}
    return {
        "keys": KEYS,
        "secret": secret,
        "erased": erased.chat_id,
        "api": {path: each.json() for path, each in responses.items() if each.status_code == 200},
        "digests": {each.pk: versions.draft(each).digest for each in Campaign.objects.all()},
        "written_at": clock.now().isoformat(),
    }


def main(install):
    install.settings.update(KEYS)
    install.start_servers()
    install.simulator()
    call_command("migrate", verbosity=0)
    sample_data._PEOPLE = 40
    sample_data.create()
    facts = facts_of(Bot.objects.get())

    # Without psql's own commands, which differ between its versions.
    sql = "\n".join(line for line in dumps.dump(install).split("\n") if not line.startswith("\\"))
    contents = {"dump.sql": sql.encode(), "facts.json": json.dumps(facts).encode()}
    for path in filter(Path.is_file, (install.home / "uploads").rglob("*")):
        contents[str(path.relative_to(install.home))] = path.read_bytes()
    target = Path(__file__).with_name(f"release-3-{install.backend}.tar.gz")
    with tarfile.open(target, "w:gz") as archive:
        for name, content in contents.items():
            assert not any(bytes(place) in content for place in (install.home, Path.cwd())), name
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


main(settings.INSTALL)
