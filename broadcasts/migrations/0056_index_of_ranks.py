from django.db import migrations, models
from django.db.models.functions import Abs

from broadcasts.models import ledger_changes


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("broadcasts", "0055_who_goes_first")]

    operations = [
        ledger_changes.AddIndex(
            model_name="delivery",
            index=models.Index(
                models.F("rank"),
                Abs("run", output_field=models.BigIntegerField()),
                models.F("due_at"),
                models.F("id"),
                condition=models.Q(("rank__isnull", False), ("state", "pending")),
                name="by_rank",
            ),
        ),
    ]
