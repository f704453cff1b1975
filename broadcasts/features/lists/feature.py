from broadcasts.features.lists import maintenance, pages
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import Campaign
from broadcasts.registry import Card, Feature

FEATURE = Feature(
    obsolete=[maintenance.clear_replaced],
    past_retention=[maintenance.clear_old],
    tables=[
        *tables(Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD, broadcasts="ListRow"),
        *tables(Emptied.HOLDS_NOBODY, broadcasts="RecipientList"),
    ],
    erasure_steps=[maintenance.erase],
    id_erasure_steps=[maintenance.erase_id],
    attribute_users=[maintenance.campaigns_matching],
    cards=[Card("run_cards", "lists/run_card", pages.run_card)],
    views=[
        (Campaign, [pages.upload_list, pages.remove_list]),
        (Campaign, [pages.list_rows, pages.list_preview, pages.export_list]),
    ],
)
