from django.db import migrations, models

from broadcasts.models import ledger_changes


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("broadcasts", "0013_direct_messages")]

    operations = [
        ledger_changes.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("direct__gt", 0)),
                fields=["direct"],
                name="deliveries_by_message",
            ),
        ),
        ledger_changes.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("direct__gt", 0), ("state", "pending")),
                fields=["subscriber", "direct"],
                name="messages_in_line",
            ),
        ),
        ledger_changes.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(
                    ("told__gt", ""), models.Q(("told", models.F("state")), _negated=True)
                ),
                fields=["id"],
                name="untold_outcomes",
            ),
        ),
        ledger_changes.AddUnique(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                fields=("subscriber", "run", "direct"), name="each_delivered_once"
            ),
        ),
    ]
