from broadcasts.features.control import cards, forecasts, goal_records, pages
from broadcasts.models import Run
from broadcasts.registry import Card, Feature

FEATURE = Feature(
    run_cleaners=[goal_records.anonymise],
    event_listeners=[goal_records.record],
    forecast_warnings=[forecasts.warnings],
    cards=[Card("run_verdicts", "control/run_card", cards.of_run)],
    views=[(Run, [pages.control_group])],
)
