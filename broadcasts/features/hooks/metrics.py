from collections.abc import Iterator

from broadcasts.models import Hook
from broadcasts.registry import Gauge


def gauges() -> Iterator[Gauge]:
    called = Hook.objects.values_list("campaign__bot__username", "campaign", "problem")
    refusing = [(bot, pk, bool(problem)) for bot, pk, problem in called]
    text = "Whether it refused its last call"
    yield Gauge("hook_refusing", text, "bot campaign", refusing)
