from broadcasts.models import Run, RunReach
from broadcasts.reporting import channels


def keep_reach(run: Run) -> None:
    if (reach := channels.reach_of(run)).chats:
        RunReach.objects.get_or_create(run=run, defaults=reach._asdict())
