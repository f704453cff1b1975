"""Whether a run has a failed delivery that a retry would put back."""

from functools import partial

from broadcasts.models import Delivery, Run
from broadcasts.reporting import large_runs
from broadcasts.reporting.summary import Summary
from broadcasts.sending import requeuing


def could_help(run: Run, summary: Summary) -> bool:
    if not summary.counts[Delivery.State.FAILED]:
        return False
    look = partial(requeuing.has_failed_to_retry, run)  # which can read every failed row
    return look() if run.ended_at else large_runs.cached(f"retry:{run.pk}", run.recipients, look)
