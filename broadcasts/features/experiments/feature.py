from broadcasts.features.experiments import ab_tests, forecasts, metrics, pages
from broadcasts.models import Run
from broadcasts.registry import Card, Feature

FEATURE = Feature(
    open_run_steps=[ab_tests.tend],
    timers=[(Run.objects.filter(ended_at=None, winner=None), "test_ends_at")],
    run_cleaners=[ab_tests.keep_totals],
    forecast_warnings=[forecasts.warnings],
    metrics=[metrics.gauges],
    cards=[Card("run_verdicts", "experiments/run_card")],
    views=[(Run, [pages.test, pages.pick_winner])],
)
