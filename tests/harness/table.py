"""Runs named cases, each in a process with an install of its own, and prints their findings."""

import importlib
import json
import os
import subprocess
import sys
import time
import traceback
from dataclasses import dataclass

import django


@dataclass
class Finding:
    text: str
    holds: bool = True


def run_apart(case, backend, *arguments):
    command = [sys.executable, "-m", __name__, case, *map(str, arguments)]
    environment = os.environ | {"TEST_BACKEND": backend, "DJANGO_SETTINGS_MODULE": "tests.settings"}
    began = time.monotonic()
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout
    rows = json.loads(output or '[["it could not start", false]]')
    return [*(Finding(*row) for row in rows), Finding(f"({time.monotonic() - began:.0f} s)")]


def print_row(case, backend, findings):
    verdict = "ok" if all(finding.holds for finding in findings) else "MISS"
    print(f"{case:<30}{backend:<10}{verdict}", flush=True)
    for finding in findings:
        print(f"{'' if finding.holds else '!':>3} {finding.text}", flush=True)
    return verdict == "ok"


def _run_here(case, *arguments):
    django.setup()
    from tests.harness import dumps  # it needs Django set up

    install = django.conf.settings.INSTALL
    install.start_servers()
    install.simulator_process = install.simulator()
    dumps.migrate_by_copy(install)
    module, _dot, name = case.rpartition(".")
    findings = []
    try:
        for finding in getattr(importlib.import_module(module), name)(
            install, *map(int, arguments)
        ):
            findings.append(finding)
    except Exception as error:
        traceback.print_exc()
        for log, text in list(install.logs().items())[-3:]:
            print(log, text[-1500:], sep="\n", file=sys.stderr)
        findings.append(Finding(repr(error), False))
    print(json.dumps([(finding.text, bool(finding.holds)) for finding in findings]))


if __name__ == "__main__":
    _run_here(*sys.argv[1:])
