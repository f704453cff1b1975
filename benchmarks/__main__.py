import os
import sys

from tests.harness.table import print_row, run_apart

CASES = [
    *((f"rates.{name}", "postgres") for name in ("free", "paid", "unlimited", "ten_bots")),
    ("rates.paid", "sqlite"),
    *((f"conditions.{name}", "postgres") for name in ("one_stray", "free_strays", "paid_strays")),
    *((f"conditions.{name}", "postgres") for name in ("real_limit", "jitter", "slow_answers")),
    *((f"conditions.{name}", "postgres") for name in ("heavy", "blocked")),
    ("crowding.many_runs", "sqlite"),
    ("crowding.thirty_bots", "postgres"),
    ("crowding.busy_api", "sqlite"),
    *((f"service.{name}", "postgres") for name in ("replies", "schedules", "importing", "idle")),
    ("service.idle", "sqlite"),
    ("footprint.working", "sqlite"),
    *(("footprint.starts", backend) for backend in ("sqlite", "postgres")),
    *((f"direct.{name}", "postgres") for name in ("latency", "batches", "queries")),
    ("direct.after_a_rest", "sqlite"),
    *(
        (f"automations.{name}", "postgres")
        for name in ("first_step", "million_waiting", "due_at_once", "birthdays")
    ),
    *(
        (f"calls.{name}", backend)
        for name in ("singles", "event_batches", "clicks")
        for backend in ("postgres", "sqlite")
    ),
    ("answers.taps", "postgres"),
    ("lists.spreadsheet", "postgres"),
    ("lists.spreadsheet", "sqlite"),
    ("calendar.month", "postgres"),
    ("activity.everything", "postgres"),
    ("report.with_clicks", "postgres"),
    ("inbox.pages", "postgres"),
    *(("old_install.everything", backend) for backend in ("sqlite", "postgres")),
    ("million.million", "postgres"),
    ("million.subscribers", "postgres"),
]
repeats = os.environ.get("REPEATS", "3")
chosen = [c for c in CASES if not sys.argv[1:] or any(word in ":".join(c) for word in sys.argv[1:])]
held = [print_row(*case, run_apart(f"benchmarks.{case[0]}", case[1], repeats)) for case in chosen]
sys.exit(not (held and all(held)))
