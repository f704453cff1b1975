from django.utils.translation import gettext_lazy as _

from broadcasts.features.overview import counting, pages, weekly_summary
from broadcasts.models import Run
from broadcasts.registry import Card, Feature, MenuEntry

FEATURE = Feature(
    sweep_steps=[counting.wake_when_due],
    obsolete=[counting.count_before_cleanup],
    erasure_steps=[counting.count_erasure],
    restore_steps=[weekly_summary.write_off_due],
    menu_entries=[(Run, MenuEntry(_("Overview"), "insights", Run, pages=("overview", "weekly")))],
    cards=[Card("home_cards", "overview/home_card")],
    views=[(Run, [pages.overview, pages.overview_brief, pages.overview_export, pages.weekly])],
)
