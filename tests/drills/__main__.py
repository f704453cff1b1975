import sys
from concurrent.futures import ThreadPoolExecutor

from tests.harness.table import print_row, run_apart

# These mostly wait, so four run at a time.
TOGETHER = [
    *(("workers.kills", backend) for backend in ("postgres", "sqlite", "rabbitmq")),
    *((f"workers.{name}", "postgres") for name in ("freeze", "sigterm", "poison", "twice", "solo")),
    *((f"workers.{name}", "sqlite") for name in ("sigterm", "solo")),
    *(
        (f"telegram.{name}", "postgres")
        for name in ("bad_gateway", "refused", "low_limit", "long_hold")
    ),
    *((f"telegram.{name}", "postgres") for name in ("slow_429", "throttled_chat")),
    *(("direct.kills", backend) for backend in ("postgres", "sqlite")),
    ("direct.restore", "postgres"),
    *((f"posts.{name}", db) for name in ("kills", "ab_kills") for db in ("postgres", "sqlite")),
    *(("automations.kills", backend) for backend in ("postgres", "sqlite")),
    *(
        (f"automations.{name}", "postgres")
        for name in ("freeze", "lost_broker", "repeated_updates", "stop_while_down", "restore")
    ),
    *(
        (f"sources.{name}", backend)
        for name in ("feed_kills", "hook_kills")
        for backend in ("postgres", "sqlite")
    ),
    ("sources.alertmanager", "postgres"),
    *((f"clock.{name}", db) for name in ("back", "forward") for db in ("sqlite", "postgres")),
    *((f"moves.{name}", db) for name in ("race", "clock_steps") for db in ("sqlite", "postgres")),
    ("relay.aiogram", "sqlite"),
    ("installs.rabbitmq", "rabbitmq"),
    *((f"installs.{name}", "sqlite") for name in ("redis_tls", "rabbitmq_tls", "compose")),
    *(("migrations.kills", backend) for backend in ("sqlite", "postgres")),
    *(
        (f"upgrade.from_{release}", backend)
        for release in ("first", "second", "third")
        for backend in ("sqlite", "postgres")
    ),
    *(("disk.full", backend) for backend in ("sqlite", "postgres")),
    *((f"services.{name}", "postgres") for name in ("redis", "postgres", "beat", "restore")),
    *((f"services.{name}", "postgres") for name in ("due_without_broker", "generated_requests")),
]
ALONE = [
    ("load.starts", "postgres"),
    ("load.wave", "postgres"),
    ("telegram.slow_replies", "postgres"),
    ("load.kill_at_speed", "postgres"),
    ("load.autoscale", "postgres"),
    ("everything.at_once", "postgres"),
]


def chosen(drills):
    return [d for d in drills if not sys.argv[1:] or any(w in " ".join(d) for w in sys.argv[1:])]


def run(drill):
    return run_apart(f"tests.drills.{drill[0]}", drill[1])


held = []
for drills, at_once in ((chosen(TOGETHER), 4), (chosen(ALONE), 1)):
    with ThreadPoolExecutor(at_once) as pool:
        held += [
            print_row(*d, found) for d, found in zip(drills, pool.map(run, drills), strict=True)
        ]
print(f"{sum(held)} of {len(held)} drills held")
sys.exit(not (held and all(held)))
